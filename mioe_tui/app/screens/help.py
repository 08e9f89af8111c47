"""The help dialog: a screen's description, its key bindings and the glossary."""

from collections import defaultdict
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.screen import Screen
from textual.widgets import Static

from mioe_tui.app.styled_text import KEY_STYLE, create_content, parse_markup
from mioe_tui.app.widgets.dialog import Dialog, ScrollPane

_BENCHMARK_TERMS = {
    "axiom": "instance_of asks for an entity's class; subclass_of asks for a class's superclass.",
    "subject": "The entity or subclass that a prompt is about, such as Amsterdam.",
    "template": "A prompt with a slot for the subject. A target template asks for the class, an attribute "
    "template for one fact, and a context template asks nothing.",
    "split": "Each subject and template is permanently assigned to training, validation or test.",
}
_CURATION_TERMS = {
    "claim": "One source's values for one attribute of a subject. Claims are never edited.",
    "conflict": "The sources disagree. The fact is not exported until you decide it.",
    "unverified": "Only one source has a value, or a model wrote it. It is exported, and marked as unverified.",
    "missing": "No source has a value.",
    "agreed": "Two independent sources match.",
    "decided": "You selected, merged, entered or excluded the value. New evidence reopens the fact.",
    "disputed": "Curators decided the fact differently. It is a conflict until a new decision supersedes theirs.",
    "equivalence": "Two names that mean the same, for one attribute. Sources that give one each agree.",
    "coverage": "The fraction of (subject, attribute) pairs that have a value.",
}
_STUDY_TERMS = {
    "base, source": "An interchange copies part of the source prompt's activation into the base prompt's, "
    "by default in the residual stream at the subject's last token.",
    "Cause": "How often the patched model answers with the source's class.",
    "Iso": "How often the patched model still answers with the base's other facts.",
    "Disentangle": "The mean of Cause and Iso. Patching nothing scores 0.5.",
    "Entity": "Held-out subjects, with the training templates.",
    "Context": "Held-out templates, with the training subjects.",
    "study, trial": "A trial fits one method at one range of layers. A study is the trials of one model on "
    "one dataset.",
    "window, rank": "The number of adjacent layers that are patched, and of dimensions per layer.",
    "filter": "Only prompts that the model answers correctly in a clean (unpatched) run are used.",
    "DAS, MDAS": "Learn a subspace to interchange: DAS from Cause pairs, MDAS from Cause and Iso pairs.",
    "DBM, MDBM": "Learn a mask of coordinates to interchange: DBM from Cause pairs, MDBM from both.",
    "SAE": "Interchanges the features of a sparse autoencoder that predict the class.",
    "controls": "none patches nothing, full interchanges the full vector, and random a random subspace. "
    "A method can also be trained on permuted labels, on a random model, or with classes held out.",
    "means, PCA": "Untrained subspaces: the span of the class means, and the directions of highest variance.",
    "interval": "A 95% bootstrap confidence interval over subjects, template families and seeds.",
    "modulation": "Steering: adds α times a class vector to the model's activations, for a range of α.",
    "α, α*": "α = 1 is the distance from the other classes' mean to this class's mean. α* is the α at which "
    "a linear probe's prediction flips.",
}


class HelpScreen(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q,f1", "close", "Close", show=False)]

    def __init__(self, target_screen: Screen[Any]) -> None:
        self._section = getattr(target_screen, "NAME", "")
        super().__init__(f"Help: {self._section.title()}" if self._section else "Help")
        self._help_markup = target_screen.HELP or "The footer lists the keys. <Esc> closes the dialog."
        self._target_bindings = [active.binding for active in target_screen.active_bindings.values()]

    def compose_body(self) -> ComposeResult:
        if self._section in ("runs", "results", "lab"):
            terms = _STUDY_TERMS | _BENCHMARK_TERMS | _CURATION_TERMS
        else:
            terms = _CURATION_TERMS | _BENCHMARK_TERMS | _STUDY_TERMS
        with ScrollPane():
            yield Static(parse_markup(self._help_markup))
            for title, definitions, style in (
                ("Keys", self._describe_keys(), KEY_STYLE),
                ("Terms", terms, "bold"),
            ):
                yield Static(title, classes="heading")
                with Grid(classes="definitions"):
                    for name, definition in definitions.items():
                        yield Static(create_content(name, style))
                        yield Static(create_content(definition))

    def _describe_keys(self) -> dict[str, str]:
        """Map space-separated key names to their description, merging the keys that share one."""
        keys_by_description = defaultdict(list)
        for binding in self._target_bindings:
            if (binding.tooltip or binding.id or binding.show) and binding.key != "ctrl+q":
                keys_by_description[binding.tooltip or binding.description].append(
                    self.app.get_key_display(binding)
                )
        if any(binding.key == "j" for binding in self._target_bindings):
            keys_by_description["Move; also Page Up, Page Down, Home, End and the mouse"] = ["↑ ↓ j k"]
        return {
            " ".join(dict.fromkeys(keys)): description for description, keys in keys_by_description.items()
        }
