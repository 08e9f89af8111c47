"""The details of one run: its progress or failure, its loss curve and its log."""

import time
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content

from mioe_engine.core.events import Event
from mioe_tui.app.styled_text import MUTED, create_content, join_lines, parse_markup, render_bar
from mioe_tui.app.widgets.chart import Axis, Chart, Series
from mioe_tui.app.widgets.column_layout import Column
from mioe_tui.app.widgets.status_label import StatusLabel
from mioe_tui.app.widgets.table import Table
from mioe_tui.formatting import format_duration
from mioe_tui.runs.event_log import EventLogReader
from mioe_tui.runs.queue import Run

_STATE_STYLES = {
    "queued": ("◷", MUTED),
    "running": ("▶", "$primary"),
    "done": ("✓", "$success"),
    "failed": ("✗", "$error"),
    "cancelled": ("■", "$warning"),
    "interrupted": ("!", "$error"),
}
_MAX_LOSS_POINTS = 300


def render_state(run: Run) -> Content:
    symbol, style = _STATE_STYLES[run.status.state]
    return create_content(f"{symbol} {run.status.state}", style)


def get_model_name(run: Run) -> str:
    return Path(str(run.status.model or run.spec.settings.get("model") or "Qwen3")).name


def format_elapsed_time(run: Run) -> str:
    start, end = run.status.started, time.time() if run.is_active else run.status.ended
    return format_duration(end - start) if start and end else ""


class RunDetails(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self._chart = Chart()
        self._log_table: Table[str] = Table(id="log")
        self._log_table.can_focus = False
        self._chart_key: object = ()

    def compose(self) -> ComposeResult:
        yield StatusLabel(id="progress")
        with Horizontal():
            yield Vertical(self._chart, StatusLabel(id="no-loss"), id="loss", classes="pane")
            with Vertical(classes="pane") as pane:
                pane.border_title = "Log"
                yield self._log_table

    def on_mount(self) -> None:
        self._log_table.show_cursor = False
        self._log_table.set_columns([Column("", _render_log_line, 10, flex=1)])

    def show_run(self, run: Run, reader: EventLogReader, log_text: str) -> None:
        self.query_one("#progress", StatusLabel).set_content(self._render_status(run, reader))
        if (log_lines := log_text.splitlines()) != self._log_table.rows:
            self._log_table.set_rows(log_lines, create_content("The log is empty.", MUTED), len(log_lines))
        point_counts = {trial: len(losses) for trial, losses in reader.losses.items()}
        if (chart_key := (run.directory, run.is_active, point_counts)) != self._chart_key:
            self._chart_key = chart_key
            self.query_one("#loss").display = not run.spec.modulation
            self._draw_loss(reader, run.is_active)

    def _render_status(self, run: Run, reader: EventLogReader) -> Content:
        is_modulation = bool(run.spec.modulation)
        resume_hint = "<r> restarts it." if is_modulation else "<r> resumes it from its last checkpoint."
        match run.status.state:
            case "queued":
                return create_content(
                    "This run starts when the earlier runs have ended, even if the app is closed.", MUTED
                )
            case "running":
                width = max(10, min(50, self.size.width - 62))
                stage_bar = _render_progress_bar(reader.stage_label, reader.stage_event, width)
                trials_bar = _render_progress_bar("trials", reader.trials_event, width)
                return join_lines([stage_bar] if is_modulation else [trials_bar, stage_bar])
            case "done":
                message = f"{'Modulation' if is_modulation else 'Study'} {run.status.study_id} is done. "
                return create_content(message, "$success") + parse_markup("<Enter> opens its results.")
            case "failed":
                error = create_content(run.status.error, "$error", limit=2 * self.size.width - 20)
                return join_lines(
                    [error, parse_markup("<e> edits a copy, <r> retries, and <L> shows the full log.")]
                )
            case "cancelled":
                return parse_markup(f"This run was cancelled. {resume_hint}")
        return parse_markup(
            f"[$error]The run's process exited unexpectedly: it was killed, or ran out of memory.[/]\n{resume_hint}"
        )

    def _draw_loss(self, reader: EventLogReader, is_active: bool) -> None:
        """Draw one curve per trial, and highlight the one with the lowest current loss."""
        curves = {trial: list(losses.items()) for trial, losses in reader.losses.items()}
        trials, pane = sorted(curves, key=lambda trial: -curves[trial][-1][1]), self.query_one("#loss")
        steps = sorted({step for points in curves.values() for step, _ in points})
        pane.set_class(len(steps) < 2, "empty")
        message = "Training has not started." if is_active else "No training in this attempt."
        self.query_one("#no-loss", StatusLabel).set_content(create_content(message, MUTED))
        pane.border_title, pane.border_subtitle = "Loss", ""
        if trials:
            name, (step, loss) = trials[-1].name.partition(".")[2], curves[trials[-1]][-1]
            suffix = f", lowest of {len(trials)}" if len(trials) > 1 else ""
            pane.border_title = create_content(f"Loss: {name}{suffix}")
            pane.border_subtitle = f"{loss:.3f} at step {step:,}"
        if len(steps) > 1:
            max_loss = max(loss for points in curves.values() for _, loss in points)
            step_axis = Axis(steps[0], steps[-1], sorted({steps[0], (steps[0] + steps[-1]) // 2, steps[-1]}))
            loss_axis = Axis(0, max_loss, [0, round(max_loss / 2, 2), round(max_loss, 2)])
            stride = len(steps) // _MAX_LOSS_POINTS + 1
            series = [
                Series(curves[trial][::stride], "$primary" if trial == trials[-1] else MUTED, has_line=True)
                for trial in trials
            ]
            self._chart.set_data(step_axis, loss_axis, series)


def _render_progress_bar(label: str, event: Event | None, width: int) -> Content:
    count = f"{event.done:,} of {event.total:,}" if event else ""
    fraction = event.done / event.total if event and event.total else 0
    return (
        render_bar(fraction, width)
        + create_content(f" {count:>14}  ", MUTED)
        + create_content(label, limit=60)
    )


def _render_log_line(line: str) -> Content:
    timestamp, _, message = line.partition(" ")
    if timestamp.count(":") != 2:
        return create_content(line, limit=300)
    return create_content(f"{timestamp} ", MUTED) + create_content(message, limit=300)
