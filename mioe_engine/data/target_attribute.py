"""Studies with a `target` attribute, whose values replace the classes."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from mioe_engine.config.validators import normalize_key
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import Row
from mioe_engine.data.answer_matching import normalize_label
from mioe_ontologies.dataset import Axiom, DatasetClass
from mioe_ontologies.errors import NotFoundError, suggest_name

_MAX_LISTED_ATTRIBUTES = 12


def format_class_noun(target: str | None) -> str:
    """Return the plural noun that error messages use for the classes of a study with this `target`."""
    return f"{target} values" if target else "classes"


def find_target_spellings(target: str, attributes: Collection[str]) -> list[str]:
    """Return the `attributes` that equal `target` after normalization. Classes can spell one differently."""
    if matches := sorted(name for name in attributes if normalize_key(name) == normalize_key(target)):
        return matches
    names = {normalize_key(name): name for name in sorted(attributes)}
    if 0 < len(names) <= _MAX_LISTED_ATTRIBUTES:
        remedy = f"Their attributes are {', '.join(names.values())}."
    else:
        remedy = "`mioe classes` lists each class's attributes."
    raise NotFoundError(
        f"target: the study's subjects have no attribute {target!r}. "
        f"{suggest_name(target, names.values()) or remedy} Omit target to intervene on the class."
    )


def replace_classes_with_values(
    rows: list[Row], axiom: Axiom, target: str
) -> tuple[list[Row], list[DatasetClass]]:
    """Return `rows` with each subject's `target` values as its classes, and the list of those classes.

    The rows of subjects with no value are dropped.
    """
    answers_by_subject: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        for answer in row["answers"] if row["relation"] == target else ():
            if label := normalize_label(answer):
                answers_by_subject[row["subject"]].setdefault(label, answer)
    value_by_label = _group_aliases(answers_by_subject, axiom)
    classes_by_subject = {
        subject: list(dict.fromkeys(value_by_label[label].name for label in labels))
        for subject, labels in answers_by_subject.items()
    }
    rows = [row for row in rows if row["subject"] in classes_by_subject]
    # No source can change a class that all subjects share, so prompts for it would only inflate Iso.
    if rows and set(rows[0]["classes"]).intersection(*(row["classes"] for row in rows)):
        rows = [row for row in rows if row["relation"] != axiom]
    return (
        [row | {"classes": classes_by_subject[row["subject"]], "target": target} for row in rows],
        list({value.name: value for value in value_by_label.values()}.values()),
    )


def _group_aliases(
    answers_by_subject: Mapping[str, Mapping[str, str]], axiom: Axiom
) -> dict[str, DatasetClass]:
    """Map each normalized answer to its value. `answers_by_subject` maps normalized answers to their spellings.

    A dataset lists a subject's values and their aliases together. Answers that exactly the same subjects accept
    count as one value. A subject's classes therefore contain only its own answers, and two subjects share a class
    if and only if they share an answer.
    """
    subjects_by_label: dict[str, list[str]] = defaultdict(list)
    for subject, labels in answers_by_subject.items():
        for label in labels:
            subjects_by_label[label].append(subject)
    value_by_label: dict[str, DatasetClass] = {}
    for subjects, aliases in group_by(
        subjects_by_label, lambda label: tuple(subjects_by_label[label])
    ).items():
        spellings = [answers_by_subject[subjects[0]][label] for label in aliases]
        value_by_label |= dict.fromkeys(
            aliases, DatasetClass(axiom=axiom, name=spellings[0], labels=spellings)
        )
    return value_by_label
