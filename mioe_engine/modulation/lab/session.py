"""`Lab`: a model that stays loaded for interactive modulation and interchange on single prompts."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

import torch

from mioe_engine.config.study import load_study
from mioe_engine.core.events import Event, ProgressCallback, ignore_progress
from mioe_engine.core.types import Component, Position, Prompt, Site
from mioe_engine.data.chat_format import render_chat
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.tokenization import encode_prompts, tokenize_texts
from mioe_engine.engines.base import Patches
from mioe_engine.engines.block_stack import list_component_paths
from mioe_engine.engines.factory import create_engine
from mioe_engine.models.description import resolve_stored_model
from mioe_engine.models.loading import LanguageModel, load_model
from mioe_engine.modulation.concept_vectors import ConceptVectors, collect_activations
from mioe_engine.modulation.config import DEFAULT_ALPHAS, MAX_ALPHA
from mioe_engine.modulation.lab.sources import open_lab_source
from mioe_engine.modulation.lab.top_answers import TopKAnswers
from mioe_engine.modulation.lab.types import Answer, Example, LabInfo, LabResponse, Span
from mioe_engine.modulation.steering import create_additive_patch
from mioe_engine.modulation.types import DIRECTIONS, Direction
from mioe_ontologies.common.text import resolve_name
from mioe_ontologies.dataset import Axiom
from mioe_ontologies.errors import InputError, NotFoundError

MAX_PROMPT_CHARACTERS = 1000

_CACHE_GB = 2
_PROMPT_CACHE_SIZE = 64
_SLIDER_ALPHAS = sorted({*(quarters / 4 for quarters in range(17)), 5.0, *DEFAULT_ALPHAS})


class Lab:
    """Loads the model of the study or modulation stored in `directory`.

    A study provides vectors at every layer and site, and its trials. A modulation provides its stored vectors.
    A `span` is the subject's `[start, end)` in characters. After a run with `chat`, texts are put in the chat template.
    """

    def __init__(
        self, directory: Path | str, progress: ProgressCallback = ignore_progress, device: str = "auto"
    ) -> None:
        self._source, self._progress = open_lab_source(Path(directory)), progress
        model = resolve_stored_model(self._source.record.model, device)
        progress(Event(f"load {model.name}", 0, 1))
        study = load_study(engine=self._source.record.engine, cache_gb=_CACHE_GB)
        language_model = load_model(model)
        sites = [site for site in self._source.sites if _has_component(language_model, site.component)]
        self._engine = create_engine(
            study, language_model, range(model.layers), {site.component for site in sites}
        )
        self._is_chat = bool(self._source.record.settings.get("chat"))
        chat_prefix = render_chat(self._engine.model.tokenizer, "", "")[0] if self._is_chat else ""
        self.info = LabInfo(
            model=model,
            classes=self._source.classes,
            layers=self._source.layers,
            default_layer=self._source.default_layer,
            sites=sites,
            default_site=self._source.default_site,
            alphas=sorted({sign * alpha for alpha in _SLIDER_ALPHAS for sign in (1, -1)}),
            trials=list(self._source.trials),
            examples=[_remove_prefix(example, chat_prefix) for example in self._source.examples],
        )
        self._vectors: dict[tuple[Axiom, Site], ConceptVectors] = {}
        self._get_patches = cache(self._load_patches)
        self._get_top_answers = lru_cache(_PROMPT_CACHE_SIZE)(
            lambda prompt: TopKAnswers(self._engine, prompt)
        )

    def get_vectors(self, axiom: Axiom, site: Site | None = None) -> ConceptVectors:
        """Return the vectors of `axiom` at `site`, by default `info.default_site`.

        For a study, the first call fits them on a sample of its training prompts.
        """
        site = site or self.info.default_site
        if site not in self.info.sites:
            raise NotFoundError(
                f"The Lab has no vectors for {site}. Choose from {', '.join(map(str, self.info.sites))}."
            )
        if axiom not in self.info.classes:
            raise NotFoundError(
                f"The Lab has no classes of axiom {axiom!r}. Choose from {', '.join(self.info.classes)}."
            )
        if (axiom, site) not in self._vectors:
            self._vectors[axiom, site] = self._source.load_vectors(axiom, site, self._engine, self._progress)
        return self._vectors[axiom, site]

    @torch.no_grad()
    def modulate(
        self,
        text: str,
        span: Sequence[int],
        axiom: Axiom,
        concept: str,
        layer: int,
        alpha: float,
        direction: Direction = "means",
        hold: Mapping[str, float] | None = None,
        site: Site | None = None,
    ) -> LabResponse:
        """Add `alpha` times the vector of `concept`, and each class in `hold` at its α, to each token of `site`."""
        hold = hold or {}
        if direction not in DIRECTIONS:
            raise InputError(f"There is no direction {direction!r}. Choose from {', '.join(DIRECTIONS)}.")
        for parameter, value in {"alpha": alpha, **{f"hold[{name!r}]": hold[name] for name in hold}}.items():
            if not abs(value) <= MAX_ALPHA:  # The negated comparison also rejects NaN.
                raise InputError(
                    f"{parameter} = {value} is invalid. Use a number from {-MAX_ALPHA:g} to {MAX_ALPHA:g}."
                )
        prompt, vectors = self._encode_prompt(text, span), self.get_vectors(axiom, site)
        step = vectors.step(concept, layer, direction)
        held_offset = vectors.compute_offset(hold, layer, "means" if direction == "random" else direction)
        labels = ClassIndex(self._source.record.classes, axiom).get_labels(
            [resolve_name(concept, vectors.classes)]
        )
        top_answers = self._get_top_answers(prompt)
        patches = create_additive_patch(held_offset + alpha * step, layer)
        answers, probability = top_answers.compute_patched_answers(prompt, patches, labels, vectors.site)
        threshold = None
        if direction != "random":
            activation = (
                collect_activations(self._engine, [prompt], [layer], vectors.site)[layer][0] + held_offset
            )
            threshold = vectors.get_concept(concept, layer).compute_threshold(activation, step)
        site_span = self._get_site_span(prompt, vectors.site.position)
        return _build_response(
            prompt, site_span, answers, top_answers.get_clean_answers(labels), probability, threshold
        )

    @torch.no_grad()
    def interchange(
        self, text: str, span: Sequence[int], source_text: str, source_span: Sequence[int], trial: str
    ) -> LabResponse:
        """Patch `text` from `source_text` at the site of `trial`, a name in `info.trials`."""
        prompt, source = self._encode_prompt(text, span), self._encode_prompt(source_text, source_span)
        top_answers = self._get_top_answers(prompt)
        patches, site = self._get_patches(trial)
        answers, _ = top_answers.compute_patched_answers(source, patches, site=site)
        site_span = self._get_site_span(prompt, site.position)
        return _build_response(prompt, site_span, answers, top_answers.get_clean_answers())

    def _get_site_span(self, prompt: Prompt, position: Position) -> Span:
        if position == "last":
            ((_, offsets),) = tokenize_texts(
                self._engine.model.tokenizer, [prompt.text], split_special_tokens=False
            )
            return offsets[-1]
        return (prompt.span if position == "subject" else prompt.site_span)[0], prompt.site_span[1]

    def _load_patches(self, trial_name: str) -> tuple[Patches, Site]:
        return self._source.load_patches(trial_name, self.info.model.device)

    def _encode_prompt(self, text: str, span: Sequence[int]) -> Prompt:
        if len(text) > MAX_PROMPT_CHARACTERS:
            raise InputError(
                f"The prompt has {len(text)} characters; the limit is {MAX_PROMPT_CHARACTERS}. Shorten it."
            )
        start, end = span if len(span) == 2 else (0, 0)
        if not (0 <= start < end <= len(text) and text[start:end].strip()):
            raise InputError(
                f"span = {tuple(span)} selects no text in a prompt of {len(text)} characters. "
                "Set it to the subject's [start, end)."
            )
        row = {"prompt": text, "span": span, "subject": text[start:end], "classes": (), "answers": ()}
        unused_fields = dict.fromkeys(("axiom", "split", "relation", "template"), "")
        return encode_prompts(self._engine.model.tokenizer, [row | unused_fields], self._is_chat)[0]


def _has_component(model: LanguageModel, component: Component) -> bool:
    try:
        list_component_paths(model.network, component)
    except InputError:
        return False
    return True


def _remove_prefix(example: Example, prefix: str) -> Example:
    text = example.text.removeprefix(prefix)
    shift = len(example.text) - len(text)
    return example.model_copy(
        update={"text": text, "span": (example.span[0] - shift, example.span[1] - shift)}
    )


def _build_response(
    prompt: Prompt,
    site_span: Span,
    answers: list[Answer],
    clean_answers: list[Answer],
    probability: float | None = None,
    threshold: float | None = None,
) -> LabResponse:
    fields = {"prompt": prompt.text, "span": prompt.span, "site_span": site_span, "answers": answers}
    return LabResponse.model_validate(
        fields | {"clean": clean_answers, "probability": probability, "threshold": threshold}
    )
