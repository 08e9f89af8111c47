"""The tables of a stored modulation. Importing this module does not import torch."""

from functools import cached_property
from pathlib import Path

from mioe_engine.core.iteration import group_by, group_by_keys
from mioe_engine.core.types import Row
from mioe_engine.modulation.curve_metrics import Curve, compute_mean, compute_median
from mioe_engine.modulation.entailment_scores import summarize_questions
from mioe_engine.modulation.hierarchy_correlation import compute_agreement, find_disagreements
from mioe_engine.modulation.store import get_vectors_path, read_modulation_record, read_modulation_table
from mioe_engine.modulation.types import DIRECTIONS, Trace
from mioe_ontologies.common.text import format_count, resolve_name

_CURVE_METRIC_KEYS = ("concept_rate", "probability", "iso", "member_rate", "member_probability")
_LABEL_KEYS = ("axiom", "concept", "direction")


class ModulationResults:
    """A stored modulation. Each table method returns plain rows, suitable for JSON or a data frame.

    A `concept` argument keeps only the rows of that class, and is case-insensitive. docs/guides/modulation.md
    describes each key.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = read_modulation_record(path)
        self.id = self.record.id

    def __repr__(self) -> str:
        return f"<Modulation {self.id}: {self.record.model.name}, {format_count(len(self.record.concepts), 'concept')}>"

    def curves(self, concept: str | None = None) -> list[Row]:
        """Return one row per class, direction and α."""
        return [point for curve in self._filter_curves(concept) for point in curve.compute_points()]

    def median_curves(self) -> list[Row]:
        """Return the median over classes, at each α that was swept for all classes of an axiom."""
        return [
            {"axiom": axiom, "direction": direction, "alpha": alpha, "concepts": len(points)}
            | {key: compute_median(point[key] for point in points) for key in _CURVE_METRIC_KEYS}
            for (axiom, direction, alpha), points in group_by_keys(
                self.curves(), "axiom", "direction", "alpha"
            ).items()
            if len(points) == sum(concept.axiom == axiom for concept in self.record.concepts)
        ]

    def thresholds(self, concept: str | None = None) -> list[Row]:
        """Return one row per class and direction, with the selected α and the metrics that test the theorem."""
        return [curve.compute_thresholds() for curve in self._filter_curves(concept)]

    def summary(self) -> list[Row]:
        """Return one row per axiom and direction: the median of each `thresholds` key over classes with a value."""
        return [
            {"axiom": axiom, "direction": direction, "concepts": len(rows)}
            | {"kept_concepts": sum(row["kept_alpha"] is not None for row in rows)}
            | {"skipped": sum(concept.axiom == axiom for concept in self.record.skipped)}
            | {key: compute_median(row[key] for row in rows) for key in rows[0] if key not in _LABEL_KEYS}
            | {
                "usable": compute_mean(
                    row["usable_from"] is not None for row in rows if row["iso"] is not None
                )
            }
            for (axiom, direction), rows in group_by_keys(self.thresholds(), "axiom", "direction").items()
        ]

    def validation(self, concept: str | None = None) -> list[Row]:
        """Return one row per layer and α that was evaluated on validation subjects."""
        return [
            curve.row_prefix
            | candidate.model_dump()
            | {
                key: (candidate.layer, candidate.alpha) == (swept.layer, alphas.get(curve.direction))
                for key, alphas in (("chosen", swept.chosen), ("kept", swept.kept))
            }
            for curve in self._filter_curves(concept)
            for swept in [curve.swept_concept]
            for candidate in swept.validation
            if candidate.direction == curve.direction
        ]

    def flips(self, concept: str | None = None) -> list[Row]:
        """Return one row per target prompt and direction, with α* and the α at which the answer changed."""
        return [
            _build_trace_row(curve, trace)
            | {"predicted": trace.predicted, "observed": curve.find_flip_alpha(trace)}
            for curve in self._filter_curves(concept)
            for trace in curve.traces
            if trace.role in ("other", "member")
        ]

    def examples(self, concept: str | None = None) -> list[Row]:
        """Return one row per prompt, direction and α."""
        return [
            _build_trace_row(curve, trace)
            | dict(zip(("alpha", "output", "hit", "probability"), values, strict=True))
            for curve in self._filter_curves(concept)
            for trace in curve.traces
            if trace.hits
            for values in zip(
                curve.swept_concept.alphas, trace.outputs, trace.hits, trace.probabilities, strict=True
            )
        ]

    def entailment(self, concept: str | None = None, *, by_class: bool = False) -> list[Row]:
        """Return the `rate` and `recovered` of each entailment probe, by direction and selected α.

        Pairs are pooled over classes unless `concept` or `by_class` is set. There are no rows unless the modulation
        was run with `entailment`.
        """
        keys = ["axiom", *(["concept", "alpha"] if by_class or concept else []), "selection", "direction"]
        return summarize_questions(self._filter_rows(self._question_rows, concept, "concept"), keys)

    def questions(self, concept: str | None = None) -> list[Row]:
        """Return one row per valid entailment question, direction and selected α, with its log-odds."""
        return [row for row in self._filter_rows(self._question_rows, concept, "concept") if row["is_valid"]]

    def probes(self, concept: str | None = None, *, by_class: bool = False) -> list[Row]:
        """Return each direction's one-vs-rest accuracy and AUC on test subjects, by layer.

        Rows are averaged over classes unless `concept` or `by_class` is set.
        """
        class_rows = read_modulation_table(self.path, "probes")
        if by_class or concept is not None:
            return self._filter_rows(class_rows, concept, "concept")
        return [
            {"axiom": axiom, "layer": layer, "direction": direction, "concepts": len(rows)}
            | {key: compute_mean(row[key] for row in rows) for key in ("accuracy", "auc")}
            for (axiom, layer, direction), rows in group_by_keys(
                class_rows, "axiom", "layer", "direction"
            ).items()
        ]

    def similarities(self, concept: str | None = None) -> list[Row]:
        """Return one row per class pair, with the cosine of their vectors and their distance in the hierarchy."""
        return self._filter_rows(read_modulation_table(self.path, "similarities"), concept, "first", "second")

    def taxonomy(self) -> list[Row]:
        """Return one row per axiom. A negative `spearman` means that the model and the hierarchy agree."""
        by_axiom = group_by_keys(self.similarities(), "axiom").values()
        return [compute_agreement(class_pairs, self.record.settings["seed"]) for class_pairs in by_axiom]

    def disagreements(self, count: int = 5, concept: str | None = None) -> list[Row]:
        """Return per axiom up to `count` pairs that are closer in the model than in the hierarchy, and the reverse."""
        by_axiom = group_by_keys(self.similarities(), "axiom").values()
        rows = [row for class_pairs in by_axiom for row in find_disagreements(class_pairs, count)]
        return self._filter_rows(rows, concept, "first", "second")

    def vectors_path(self, axiom: str) -> Path:
        """Return the path of the file that `ConceptVectors.load` reads for `axiom`."""
        return get_vectors_path(self.path, axiom)

    @cached_property
    def traces(self) -> list[Trace]:
        """The model's outputs on the test prompts, from which the curves and thresholds are computed."""
        return [Trace(**row) for row in read_modulation_table(self.path, "traces")]

    @cached_property
    def _question_rows(self) -> list[Row]:
        return read_modulation_table(self.path, "questions") if self.record.settings.get("entailment") else []

    @cached_property
    def _curves(self) -> list[Curve]:
        traces = group_by(self.traces, lambda trace: (trace.axiom, trace.concept, trace.direction))
        return [
            Curve(swept_concept, direction, traces[swept_concept.axiom, swept_concept.concept, direction])
            for swept_concept in self.record.concepts
            for direction in DIRECTIONS
            if direction in swept_concept.chosen
        ]

    def _filter_curves(self, concept: str | None) -> list[Curve]:
        if concept is None:
            return self._curves
        name = self._resolve_concept(concept, [entry.concept for entry in self.record.concepts]).casefold()
        return [curve for curve in self._curves if curve.swept_concept.concept.casefold() == name]

    def _filter_rows(self, rows: list[Row], concept: str | None, *keys: str) -> list[Row]:
        """Return the `rows` that have `concept` under one of `keys`. Any class of the sample is valid."""
        if concept is None:
            return rows
        name = self._resolve_concept(concept, [entry.name for entry in self.record.classes])
        return [row for row in rows if any(row[key] == name for key in keys)]

    def _resolve_concept(self, concept: str, valid_names: list[str]) -> str:
        remedy = f"`mioe modulations {self.id} --show thresholds` lists its concepts."
        return resolve_name(concept, valid_names, scope=f"in modulation {self.id}", remedy=remedy)


def _build_trace_row(curve: Curve, trace: Trace) -> Row:
    row = curve.row_prefix | {"role": trace.role, "subject": trace.subject, "classes": list(trace.classes)}
    return row | {"relation": trace.relation, "prompt": trace.prompt, "span": list(trace.span)}


def open_modulation(folder: Path | str) -> ModulationResults:
    """Open the modulation stored in the directory `folder`."""
    return ModulationResults(Path(folder))
