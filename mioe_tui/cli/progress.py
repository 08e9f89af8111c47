"""Terminal progress bars for engine events."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.text import Text

from mioe_engine.core import events
from mioe_engine.core.events import Event
from mioe_engine.core.types import Trial
from mioe_tui.cli.output.console import stderr
from mioe_tui.formatting import escape_text


@contextmanager
def progress_bars() -> Iterator[events.ProgressCallback]:
    """Yield a callback that draws one bar per running trial, or prints one line per stage if stderr is redirected."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(20), MofNCompleteColumn())
    loss_column = TextColumn("{task.fields[loss]}")
    with Progress(*columns, TimeElapsedColumn(), loss_column, console=stderr, transient=True) as bars:
        overall_task = bars.add_task("trials", visible=False, loss="")
        active_tasks: dict[Trial | None, tuple[str, TaskID]] = {}

        def remove_task(trial: Trial | None) -> None:
            if trial in active_tasks:
                bars.remove_task(active_tasks.pop(trial)[1])

        def get_or_create_task(event: Event) -> TaskID:
            if event.stage == "trials":
                remove_task(event.trial)
                return overall_task
            if event.trial:
                remove_task(None)
            label = escape_text(event.label).plain
            if event.trial not in active_tasks or active_tasks[event.trial][0] != label:
                remove_task(event.trial)
                active_tasks[event.trial] = label, bars.add_task(label, loss="")
                if not stderr.is_terminal:
                    stderr.print(Text(label))
            return active_tasks[event.trial][1]

        def handle_event(event: Event) -> None:
            if event.note:
                stderr.print(escape_text(event.note, "yellow"))
            if event.stage != "note":
                loss = "" if event.loss is None else f"loss {event.loss:.3f}"
                task = get_or_create_task(event)
                bars.update(task, completed=event.done, total=event.total, visible=True, loss=loss)

        yield handle_event


def silence_transformers() -> None:
    """Suppress warnings from transformers, and download bars in logs. Call this before importing transformers."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not stderr.is_terminal:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
