"""Reads a directory of RAVEL data files. Each entity type becomes an instance_of class."""

import dataclasses
import re
from collections import Counter
from datetime import datetime, timedelta
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Final
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, TypeAdapter, ValidationError

from mioe_curation.sources.tables.cell_parsing import normalize_cell
from mioe_curation.types import RAVEL_SOURCE, RAVEL_TARGET_SOURCE
from mioe_ontologies.common.bounded_io import read_text
from mioe_ontologies.common.parser_limits import parse_json
from mioe_ontologies.dataset import CONTEXT, SUBJECT_PLACEHOLDER
from mioe_ontologies.errors import InputError
from mioe_ontologies.model import (
    Attribute,
    BenchmarkClass,
    Catalogue,
    Claim,
    Subject,
    Template,
    Value,
    ValueType,
)

AXIOM: Final = "instance_of"

_ENTITIES_FILE_NAME = re.compile(r"ravel_(.+)_entity_attributes\.json")
_DATA_FILE_NAME = re.compile(
    r"ravel_.+_(entity_attributes|attribute_to_prompts|(entity|prompt)_to_split)\.json"
    r"|wikipedia_.+_entity_prompts\.json"
)

# A label must apply to every entity. Most laureates are scientists and many objects are plants, but not all.
_CLASSES = {
    "nobel_prize_winner": BenchmarkClass(
        AXIOM, "Nobel laureate", ("Nobel Prize winner", "Nobel Prize laureate", "Nobel winner", "laureate")
    ),
    "occupation": BenchmarkClass(AXIOM, "occupation", ("profession", "job")),
    "physical_object": BenchmarkClass(AXIOM, "physical object", ("object",)),
}

# The target templates list RAVEL's types: asked openly, a model calls a laureate a physicist. Each template shows
# every type once, to avoid bias. No example is a RAVEL entity.
EXAMPLES = (
    ("Ghent", "Jon Fosse", "falconer", "thimble", "meander"),
    ("Avignon", "Annie Ernaux", "cobbler", "doorknob", "dawdle"),
    ("Bilbao", "Han Kang", "blacksmith", "teaspoon", "scrutinize"),
)
_EXAMPLE_CLASSES = ("city", "Nobel laureate", "occupation", "physical object", "verb")
# Each format is a template family.
_TARGET_FORMATS = (
    *(
        "{}: {}",
        "{} = {}",
        "{} -> {}",
        "{} | {}",
        "{} ({})",
        "{} / {}",
        "{} > {}",
        "{} ~ {}",
        "{}; {}",
        "{}? {}",
    ),
    *("{} type: {}", "{} label: {}", "{} tag: {}", "{} group: {}"),
)
_HEADINGS = ("Kinds", "Categories", "Types", "Labels")
_UNLISTED_FORMAT_COUNT = 4
"""The formats that also come without the type list, for a low prompt length limit. The list raises accuracy."""

_VALUE_TYPES: dict[str, ValueType] = {
    "latitude": "quantity",
    "longitude": "quantity",
    "award year": "date",
    "birth year": "date",
}
# In other attributes a comma is part of the value, as in "Congo, Republic of the".
_SEPARATORS = {
    **dict.fromkeys(("language", "field", "award year", "pronunciation"), ","),
    "definition": r", (?=to )",
}
# RAVEL's templates elicit these values in several forms.
_ALIASES = {
    ("gender", "male"): ("his", "he", "him"),
    ("gender", "female"): ("her", "she"),
    ("field", "Medicine"): ("Physiology or Medicine",),
    ("field", "Economics"): ("Economic Sciences",),
    ("category", "non-living things"): ("non-living thing",),
    ("color", "gray"): ("grey",),
    **{
        ("size", symbol): tuple(prefix + unit for unit in ("meter", "meters", "metre", "metres"))
        for symbol, prefix in (("mm", "milli"), ("cm", "centi"), ("m", ""), ("km", "kilo"))
    },
}


class _Sentence(BaseModel):
    entity: str | None = None


def is_ravel_file(path: Path) -> bool:
    return _DATA_FILE_NAME.fullmatch(path.name) is not None


def read_ravel(directory: Path) -> Catalogue:
    entity_types = [
        match[1]
        for path in sorted(directory.iterdir())
        if (match := _ENTITIES_FILE_NAME.fullmatch(path.name))
    ]
    if not entity_types:
        raise InputError(
            f"{directory} has no ravel_TYPE_entity_attributes.json. Extract RAVEL's data.tgz there."
        )
    catalogue = Catalogue()
    for entity_type in entity_types:
        _read_entity_type(directory, entity_type, catalogue)
    return catalogue


def build_merge_notes(ravel: Catalogue, existing: Catalogue) -> list[str]:
    """Report RAVEL classes that merge with `existing` classes of the same name.

    They must merge: no answer could distinguish them, and a shared subject could be assigned to two splits.
    """
    existing_counts = Counter(
        subject.class_name
        for subject in existing.subjects
        if subject.axiom == AXIOM and subject.source != RAVEL_SOURCE
    )
    ravel_counts = Counter(subject.class_name for subject in ravel.subjects)
    return [
        f"The RAVEL class {name} ({subject_count:,} subjects) was merged with the existing class of that "
        f"name ({existing_counts[name]:,} subjects from other sources). "
        "To study RAVEL alone, import it into a workspace from `mioe init --empty`."
        for name, subject_count in ravel_counts.items()
        if existing_counts[name]
    ]


def _read_entity_type(directory: Path, entity_type: str, catalogue: Catalogue) -> None:
    benchmark_class = _CLASSES.get(entity_type) or BenchmarkClass(AXIOM, entity_type.replace("_", " "))
    entities = _load_json(
        directory / f"ravel_{entity_type}_entity_attributes.json",
        dict[str, dict[str, str | int | float | None]],
    )
    prompts_file = directory / f"ravel_{entity_type}_attribute_to_prompts.json"
    prompts = _load_json(prompts_file, dict[str, list[str]])
    sentences_file = directory / f"wikipedia_{entity_type}_entity_prompts.json"
    sentences = _load_json(sentences_file, dict[str, _Sentence]) if sentences_file.exists() else {}

    catalogue.classes.append(benchmark_class)
    catalogue.subjects += [
        Subject(AXIOM, benchmark_class.name, name, source=RAVEL_SOURCE) for name in entities
    ]
    for name in dict.fromkeys(map(str.lower, chain(prompts, *entities.values()))):
        catalogue.attributes.append(
            Attribute(AXIOM, benchmark_class.name, name, _VALUE_TYPES.get(name, "text"))
        )
    for name, cells in entities.items():
        for key, cell in cells.items():
            raw = "" if cell is None else str(cell)
            catalogue.claims.append(
                Claim(
                    AXIOM,
                    benchmark_class.name,
                    name,
                    key.lower(),
                    RAVEL_SOURCE,
                    _parse_values(key.lower(), raw),
                    raw,
                )
            )

    catalogue.templates += [
        Template(AXIOM, AXIOM, text, benchmark_class.name, source=RAVEL_TARGET_SOURCE)
        for text in _build_target_templates()
    ]
    for key, texts in prompts.items():
        catalogue.templates += [
            _convert_template(prompts_file, benchmark_class, key.lower(), text) for text in texts
        ]
    for text, sentence in sentences.items():
        template = _convert_template(sentences_file, benchmark_class, CONTEXT, text)
        catalogue.templates.append(
            dataclasses.replace(template, subject=sentence.entity, source="wikipedia", credit="via RAVEL")
        )


def _load_json[T](path: Path, schema: type[T]) -> T:
    try:
        return TypeAdapter(schema).validate_python(parse_json(read_text(path)))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = f" at {first_error['loc'][0]!r}" if first_error["loc"] else ""
        raise InputError(
            f"{path} does not match the RAVEL format{location}: {first_error['msg']}. Fix it or extract it again."
        ) from error
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}. Fix it or extract it again.") from error


def _convert_template(path: Path, benchmark_class: BenchmarkClass, relation: str, text: str) -> Template:
    if text.count("%s") != 1 or SUBJECT_PLACEHOLDER in text:
        raise InputError(
            f"{path}: the prompt {text!r} must contain %s exactly once and no {SUBJECT_PLACEHOLDER}. Fix or remove it."
        )
    return Template(
        AXIOM, relation, text.replace("%s", SUBJECT_PLACEHOLDER), benchmark_class.name, source=RAVEL_SOURCE
    )


def _build_target_templates() -> list[str]:
    templates: list[str] = []
    for index, line_format in enumerate(_TARGET_FORMATS):
        examples = zip(EXAMPLES[index % len(EXAMPLES)], _EXAMPLE_CLASSES, strict=True)
        shots = [line_format.format(*example) for example in examples]
        rotation = index % len(shots)
        question = line_format.rpartition("{}")[0].rstrip().format(SUBJECT_PLACEHOLDER)
        text = "\n".join([*shots[rotation:], *shots[:rotation], question])
        templates.append(f"{_HEADINGS[index % len(_HEADINGS)]}: {', '.join(_EXAMPLE_CLASSES)}.\n{text}")
        if index < _UNLISTED_FORMAT_COUNT:
            templates.append(text)
    return templates


def _parse_values(attribute: str, raw: str) -> tuple[Value, ...]:
    parts = re.split(_SEPARATORS[attribute], raw) if attribute in _SEPARATORS else [raw]
    return tuple(
        Value(text, _list_aliases(attribute, text))
        for text in dict.fromkeys(map(normalize_cell, parts))
        if text
    )


def _list_aliases(attribute: str, text: str) -> tuple[str, ...]:
    if attribute == "timezone":
        return _list_utc_offsets(text)
    if attribute == "pronunciation":
        return (text.strip("/"),)
    if attribute == "definition" and text.startswith("to "):
        return (text.removeprefix("to "),)
    return _ALIASES.get((attribute, text), ())


_list_time_zones = cache(available_timezones)


@cache
def _list_utc_offsets(zone: str) -> tuple[str, ...]:
    """Return spellings of the winter and summer UTC offsets of `zone` in 2024, the year of RAVEL's release."""
    if zone not in _list_time_zones():
        return ()
    spellings = []
    for month in (1, 7):
        offset = ZoneInfo(zone).utcoffset(datetime(2024, month, 15)) or timedelta()
        sign = "-" if offset < timedelta() else "+"
        hours, minutes = divmod(abs(offset) // timedelta(minutes=1), 60)
        spellings += [f"{sign}{hours:02}:{minutes:02}", f"{sign}{hours}:{minutes:02}"]
        spellings += [] if minutes else [f"{sign}{hours}"]
    return tuple(dict.fromkeys(prefix + spelling for prefix in ("UTC", "") for spelling in spellings))
