"""A run's event log: one JSON event per line, and an incremental reader that tracks the latest progress."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from mioe_engine.core.events import Event
from mioe_engine.core.types import Trial

_EVENT_ADAPTER = TypeAdapter(Event)

# Only the current progress is displayed, so older events are skipped.
_MAX_BACKLOG_BYTES = 4_000_000


def encode_event(event: Event) -> bytes:
    return _EVENT_ADAPTER.dump_json(event) + b"\n"


@dataclass
class EventLogReader:
    """Tails the event log at `path`."""

    path: Path
    trials_event: Event | None = None
    stage_event: Event | None = None
    losses: dict[Trial, dict[int, float]] = field(default_factory=dict)
    """The loss by step of each trial in training. A trial remains until it has ended and another starts."""
    trial_stages: dict[Trial, str] = field(default_factory=dict)
    """The current stage of each running trial."""
    _offset: int = 0

    @property
    def stage_label(self) -> str:
        """The label of `stage_event`, or the number of trials in its stage if there are several."""
        if not self.stage_event:
            return "starting"
        trial_count = list(self.trial_stages.values()).count(self.stage_event.stage)
        return f"{self.stage_event.stage} {trial_count} trials" if trial_count > 1 else self.stage_event.label

    def read_new_events(self) -> None:
        """Apply the complete lines that were appended since the previous call."""
        with self.path.open("rb") as file:
            start = self.path.stat().st_size - _MAX_BACKLOG_BYTES
            if start > self._offset:
                file.seek(start)
                self._offset = start + len(file.readline())
            file.seek(self._offset)
            for line in file:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    self._apply_event(_EVENT_ADAPTER.validate_json(line))

    def _apply_event(self, event: Event) -> None:
        if event.stage == "trials":
            self.trials_event = event
            if event.trial:
                self.trial_stages.pop(event.trial, None)
        elif event.stage != "note":
            self.stage_event = event
            if event.trial:
                self._apply_trial_event(event.trial, event)

    def _apply_trial_event(self, trial: Trial, event: Event) -> None:
        is_new_stage = self.trial_stages.get(trial) != event.stage
        self.trial_stages[trial] = event.stage
        if event.loss is not None:
            if is_new_stage:
                self.losses = {key: curve for key, curve in self.losses.items() if key in self.trial_stages}
            self.losses.setdefault(trial, {})[event.done] = event.loss
