"""The form that queues a study. An empty field uses the preset's value, which is shown as its placeholder."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from textual.content import Content

from mioe_engine.config.presets import PRESETS
from mioe_engine.config.study import Study, load_study
from mioe_engine.core.types import CONTROL_NAMES, CONTROLS, METHOD_NAMES, TRAINING_CONTROLS
from mioe_ontologies.common.text import format_count
from mioe_ontologies.errors import InputError
from mioe_tui.app.screens.runs.config_fields import (
    MODEL_PLACEHOLDER,
    SNAPSHOT_STAGE,
    FieldBuilder,
    compute_overrides,
    format_setting,
    parse_flags,
)
from mioe_tui.app.styled_text import DOT_SEPARATOR, MUTED, create_content, join_lines
from mioe_tui.app.widgets.form import Form, FormValues
from mioe_tui.app.widgets.inputs import NameSuggester, TextInput
from mioe_tui.formatting import format_duration
from mioe_tui.operations.studies import DryRunSummary
from mioe_tui.rpc.dry_run_server import DryRunClient
from mioe_tui.runs.queue import Run, enqueue_run

_HALF_WIDTH_FIELDS = {
    "layers": ("Layers", "Layer indices from 0 or depths such as 50%; or all; or spread."),
    "window": ("Window", "The number of adjacent layers to patch, or a percentage such as 40%."),
    "rank": ("Rank", "The dimension of the subspace at each layer."),
    "steps": ("Steps", "Training steps per trial."),
    "batch_size": ("Batch size", "Pairs per training step."),
    "test_pairs": ("Test pairs", "Test pairs per kind (Cause, Iso) and setting (Entity, Context)."),
    "max_subjects": ("Max subjects", "The maximum number of subjects per class, or all."),
    "max_templates": ("Max templates", "The maximum number of templates per relation, or all."),
    "seeds": ("Seeds", "The number of seeds to train each configuration with."),
    "target": ("Target", "An attribute to intervene on instead of the class, such as country."),
}
_PRESET_HINT = "Default settings. An empty field uses the preset's value, shown in grey."
_CONTROLS_HINT = f"all, false, or a list: {', '.join(TRAINING_CONTROLS)}…"
_SAE_HINT = "A directory of published SAEs in SAELens's format, one for each layer."
_ENTAILMENT_HINT = "Also score untrained consequences of each patch, such as the superclass."
_PASS_HINT = "The number of trials that share each pass through the model."
_SEARCH_HINT = "halving drops the worst layers and ranks early, on validation data."
_UNSET_PLACEHOLDERS = {
    "trials_per_pass": "by memory",
    "sae": "train them",
    "model": MODEL_PLACEHOLDER,
    "target": "the class",
    "layers": "auto",
    "rank": "auto",
    "steps": "by epochs",
}
_DRY_RUN_DEBOUNCE_SECONDS = 0.5
_BYTES_PER_GB = 1e9


class StudyForm(Form[Run]):
    NAME = "runs"
    DEBOUNCE_SECONDS = 0.05

    def __init__(
        self, workspace: Path, class_names: Sequence[str], settings: Mapping[str, Any] | None = None
    ) -> None:
        self._workspace = workspace
        self._dry_run_client = DryRunClient(workspace)
        self._failed_dry_run: tuple[FormValues, InputError] | None = None
        overrides = compute_overrides(settings) if settings else {}
        self._sweeps = overrides.pop("also", None)
        builder = FieldBuilder(overrides)
        methods_hint = ", ".join(name for name in METHOD_NAMES if name not in CONTROLS) + "."
        controls_suggester = NameSuggester([*CONTROL_NAMES, "all", "false"])
        fields = [
            builder.build_field("preset", "Preset", _PRESET_HINT, choices=[*PRESETS]),
            builder.build_model_field(),
            builder.build_classes_field(
                NameSuggester(class_names), "Two or more class names, separated by commas."
            ),
            builder.build_axiom_field(),
            builder.build_field(
                "method", "Methods", methods_hint, suggester=NameSuggester(METHOD_NAMES), half_width=True
            ),
            builder.build_field("sae", "SAEs", _SAE_HINT, half_width=True),
            *(
                builder.build_field(key, label, hint, half_width=True)
                for key, (label, hint) in _HALF_WIDTH_FIELDS.items()
            ),
            *builder.build_site_fields(),
            builder.build_field(
                "controls", "Controls", _CONTROLS_HINT, suggester=controls_suggester, half_width=True
            ),
            builder.build_chat_field(half_width=True),
            builder.build_flag_field("entailment", _ENTAILMENT_HINT, half_width=True),
            builder.build_field(
                "search", "Search", _SEARCH_HINT, choices={"": "grid", "halving": "halving"}, half_width=True
            ),
            builder.build_field("trials_per_pass", "Per pass", _PASS_HINT, half_width=True),
            builder.build_more_field("Other study keys: seed = 7; dtype = float32"),
        ]
        super().__init__("New study", "Launch", fields)

    async def on_unmount(self) -> None:
        await self._dry_run_client.close()

    async def build_preview(self, values: FormValues) -> Content:
        preset = load_study(preset=values["preset"], sae=values["sae"].strip() or None)
        for key, widget in self.inputs.items():
            if isinstance(widget, TextInput) and key != "more":
                widget.placeholder = _format_placeholder(key, getattr(preset, key))
        study = self.parse_config(values)
        self.show_message(create_content("Validating the study against the model and the dataset…", MUTED))
        await asyncio.sleep(_DRY_RUN_DEBOUNCE_SECONDS)
        try:
            return _render_summary(await self._dry_run_client.request_summary(study))
        except InputError as error:
            self._failed_dry_run = values, error
            raise

    def submit_values(self, values: FormValues) -> Run:
        if self._failed_dry_run and self._failed_dry_run[0] == values:
            raise self._failed_dry_run[1]
        self.report_progress(SNAPSHOT_STAGE, 0, 0)
        return enqueue_run(self._workspace, self.parse_config(values))

    def parse_config(self, values: FormValues) -> Study:
        return load_study(**parse_flags(values), also=self._sweeps)


def _format_placeholder(key: str, default: object) -> str:
    if isinstance(default, bool):  # Only `controls` is Boolean.
        return "none, full, random" if default else "false"
    return _UNSET_PLACEHOLDERS.get(key, "all") if default is None else format_setting(default)


def _render_summary(summary: DryRunSummary) -> Content:
    model = summary.model
    memory = create_content(f"{summary.estimated_memory_bytes / _BYTES_PER_GB:.1f} GB", "bold")
    if summary.estimated_memory_bytes > summary.total_memory_bytes:
        memory = create_content(f"{memory}, above the memory limit", "bold $error")
    trials = create_content(f"✓ {format_count(len(summary.trials), 'trial')}", "bold $success")
    control_count = sum(trial.is_control for trial in summary.trials)
    parts = [
        trials + create_content(f" ({format_count(control_count, 'control')})"),
        create_content("rough estimate: ")
        + create_content(f"{format_duration(summary.estimated_seconds)}, ", "bold")
        + memory,
    ]
    if summary.finished_count:
        parts.append(create_content(f"{summary.finished_count:,} already finished", "$primary"))
    model_size = f"{Path(model.name).name}: {model.layers} layers of width {model.width:,}"
    execution = f"{model.dtype} on {model.device}, {summary.engine} engine"
    details = f"{model_size}, {execution}; {format_count(summary.prompt_count, 'prompt')}"
    notes = [
        create_content(note, "$warning", limit=300) for note in (summary.device_note, *summary.notes) if note
    ]
    return join_lines([DOT_SEPARATOR.join(parts), *notes, create_content(details, MUTED, limit=200)])
