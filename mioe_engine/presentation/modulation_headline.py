"""The headline of a modulation: steering at the α that keeps the facts, beside its two controls."""

from functools import partial
from typing import NamedTuple

from mioe_engine.core.iteration import group_by_keys
from mioe_engine.core.types import Row
from mioe_engine.modulation.results import ModulationResults
from mioe_engine.presentation.table_spec import format_value
from mioe_ontologies.common.text import format_count


class SteeringHeadline(NamedTuple):
    label: str
    value: str
    """The concept rate at the α that keeps the facts. Empty if there is no such α."""
    text: str


def list_headlines(results: ModulationResults, *, typeset: bool = False) -> list[SteeringHeadline]:
    """Return the headline of each axiom, for the direction that selected the layer."""
    direction = next(name for name in results.record.settings["direction"] if name != "random")
    headlines = []
    for (axiom,), rows in group_by_keys(results.summary(), "axiom").items():
        by_direction = {row["direction"]: row for row in rows}
        row, control_row = by_direction[direction], by_direction.get("random")
        names = [concept.concept for concept in results.record.concepts if concept.axiom == axiom]
        scope = names[0] if len(names) == 1 else f"the median of {len(names)} classes"
        sentences = [
            f"For {scope}, on {format_count(round(row['prompts']), 'test prompt')}, along the {direction} direction.",
            _describe_kept_alpha(row, control_row, typeset),
            f"Unconstrained: {_describe_effect(row, control_row, ('alpha', 'concept_rate', 'iso'), typeset)}.",
        ]
        label = f"Fraction of non-members assigned the class while their facts are kept, for {axiom}"
        value = format_value(row["kept_rate"], typeset=typeset)
        headlines.append(SteeringHeadline(label, value, " ".join(sentences)))
    return headlines


def _describe_kept_alpha(row: Row, control_row: Row | None, typeset: bool) -> str:
    if row["min_iso"] is None:
        return "Iso was not measured on validation subjects, so no α is known to keep the facts."
    rule = f"validation Iso of at least {row['min_iso']:g}"
    if not row["kept_concepts"]:
        return f"No α keeps the facts ({rule})."
    if row["kept_concepts"] < row["concepts"]:
        rule += f", which only {row['kept_concepts']} of the {row['concepts']} classes reach"
    effect = _describe_effect(row, control_row, ("kept_alpha", "kept_rate", "kept_iso"), typeset)
    return f"Facts kept ({rule}): {effect}."


def _describe_effect(row: Row, control_row: Row | None, keys: tuple[str, str, str], typeset: bool) -> str:
    """Describe the α, the concept rate and the Iso that `row` has at `keys`, and the control's concept rate."""
    alpha_key, rate_key, iso_key = keys
    format_score = partial(format_value, typeset=typeset)
    text = f"rate {format_score(row[rate_key])}"
    if row[iso_key] is not None:
        text += f" and Iso {format_score(row[iso_key])}"
    text += f" at α = {row[alpha_key]:g}"
    if control_row:
        text += f", where a random direction has rate {format_score(control_row[rate_key])}"
    return text
