"""The form that queues a modulation."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from textual.content import Content

from mioe_engine.analysis.results import Results
from mioe_engine.config.study import RESOURCE_SETTINGS, Study, load_study
from mioe_engine.modulation import Modulation, ModulationResults, load_modulation
from mioe_engine.modulation.config import get_modulation_site
from mioe_ontologies.common.text import format_count, resolve_name
from mioe_tui.app.screens.base import MainScreen
from mioe_tui.app.screens.runs.config_fields import (
    SNAPSHOT_STAGE,
    FieldBuilder,
    compute_overrides,
    parse_flags,
)
from mioe_tui.app.styled_text import MUTED, create_content, join_lines
from mioe_tui.app.widgets.form import Form, FormValues
from mioe_tui.app.widgets.inputs import NameSuggester
from mioe_tui.runs.queue import Run, enqueue_run

_STUDY_KEYS = (
    *("model", "revision", "dtype", "device", "engine", "seed", *RESOURCE_SETTINGS),
    *("axiom", "classes", "target", "chat", "entailment", "max_prompt_tokens", "max_answer_tokens"),
    *("layers", "component", "position"),
)
_LIMIT_KEYS = ("max_subjects", "max_attributes", "max_templates")


class ModulationForm(Form[Run]):
    NAME = "runs"

    def __init__(self, workspace: Path, class_names: Sequence[str], settings: Mapping[str, Any]) -> None:
        """Prefill the fields from `settings`, which may hold keys of both `Study` and `Modulation`."""
        self._workspace, self._class_names = workspace, class_names
        study = load_study(**{key: settings.get(key) for key in _STUDY_KEYS}).model_dump(mode="json")
        overrides = compute_overrides(study | {key: settings[key] for key in _LIMIT_KEYS if key in settings})
        defaults = load_modulation(concept="all").model_dump(mode="json")
        overrides |= {
            key: settings[key] for key, default in defaults.items() if settings.get(key, default) != default
        }
        del overrides["preset"]
        builder, suggester = FieldBuilder(overrides), NameSuggester(class_names)
        fields = [
            builder.build_field(
                "concept",
                "Concepts",
                "The classes whose vectors are added, or all.",
                "all",
                suggester=suggester,
            ),
            builder.build_model_field(),
            builder.build_classes_field(
                suggester, "The classes to sample subjects from, separated by commas."
            ),
            builder.build_axiom_field(),
            builder.build_field(
                "layers", "Layers", "Candidate layers, from 0. Validation data selects one.", "auto"
            ),
            builder.build_field(
                "direction",
                "Directions",
                "The first selects the layer. random is the control.",
                "means, probe, random",
            ),
            builder.build_field(
                "alphas",
                "α",
                "Multiples of the vector to add, separated by commas.",
                "a range searched on validation data",
            ),
            *builder.build_site_fields(),
            builder.build_chat_field(),
            builder.build_more_field("Other modulation or study keys: entailment = true; hold = city=-1"),
        ]
        super().__init__("New modulation", "Launch", fields)

    def compute_preview(self, values: FormValues) -> Content:
        _, modulation = self.parse_config(values)
        concepts = (
            "Every class" if modulation.has_all_concepts else format_count(len(modulation.concept), "class")
        )
        return join_lines(
            [
                create_content(
                    f"✓ {concepts}, along {format_count(len(modulation.direction), 'direction')}",
                    "bold $success",
                ),
                create_content(
                    "Launching queues the modulation in Runs. Its curves appear in Results.", MUTED
                ),
            ]
        )

    def submit_values(self, values: FormValues) -> Run:
        self.report_progress(SNAPSHOT_STAGE, 0, 0)
        return enqueue_run(self._workspace, *self.parse_config(values))

    def parse_config(self, values: FormValues) -> tuple[Study, Modulation]:
        flags = {"concept": "all"} | parse_flags(values)
        modulation = load_modulation(**{key: flags.pop(key, None) for key in Modulation.model_fields})
        study = load_study(**flags)
        get_modulation_site(study)  # Raises if a field lists several values.
        if not (study.target or study.dataset):
            for name in modulation.required_classes:
                resolve_name(name, self._class_names)
        return study, modulation


def get_stored_settings(results: Results | ModulationResults | None) -> dict[str, Any]:
    """Return the settings of `results`, with `model` added because a modulation's stored settings omit it."""
    return results.record.settings | {"model": results.record.model.name} if results else {}


async def open_modulation_form(screen: MainScreen, settings: Mapping[str, Any]) -> None:
    """Open a `ModulationForm` prefilled from `settings`, and switch to Runs if it queues a modulation."""

    def show_runs(run: Run | None) -> None:
        if run:
            app.call_later(app.action_show_section, "runs")

    app, app_state = screen.app, screen.state
    with screen.notify_on_error():
        class_names = [entry.name for entry in await asyncio.to_thread(app_state.workspace.list_classes)]
        await app.push_screen(ModulationForm(app_state.workspace_directory, class_names, settings), show_runs)
