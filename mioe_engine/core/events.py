"""Progress events, failure records and their callback types."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from mioe_engine.core.types import Trial


@dataclass(frozen=True)
class Event:
    """A progress update. In the stage `trials`, `trial` is the trial that just finished, failed or paused."""

    stage: str
    done: int
    total: int
    trial: Trial | None = None
    loss: float | None = None
    note: str = ""
    """A warning for the user, such as the cause of a failure. In the stage `note`, it is the only content."""

    @property
    def label(self) -> str:
        return f"{self.stage} {self.trial.name}" if self.trial and self.stage != "trials" else self.stage


@dataclass(frozen=True)
class Checkpoint:
    """The serialized training state of `trial`, sent by a worker for storage."""

    trial: Trial
    snapshot: bytes


@dataclass(frozen=True)
class Failure:
    """The record of a failed trial."""

    kind: Literal["diverged", "memory", "error", "lost"]
    cause: str
    details: str
    """The traceback."""


@dataclass(frozen=True)
class TrialReport:
    """The end of a task's work on `trial`, sent by a worker for storage."""

    trial: Trial
    result: object
    """A `TrialResult`, a `RungScore` or a `Failure`."""
    resumed_steps: int = 0
    """The number of training steps that the task restored from a checkpoint."""


type Message = Event | Checkpoint | TrialReport

ProgressCallback = Callable[[Event], None]
MessageCallback = Callable[[Message], None]
"""The channel from a task to its executor. It is also a valid `ProgressCallback`."""


def ignore_progress(event: Message) -> None:
    """Discard `event`. This is the default progress callback."""
