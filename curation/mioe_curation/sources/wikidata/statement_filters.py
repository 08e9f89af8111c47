"""Selects the statements that define the value of a property, and records why the others are excluded."""

from collections.abc import Callable
from datetime import date

from mioe_curation.sources.wikidata.types import (
    LANGUAGES,
    Amount,
    Entity,
    Item,
    SpecialValue,
    Statement,
    Text,
    Time,
    get_numeric_sort_key,
)

START_TIME, END_TIME, POINT_IN_TIME, APPLIES_TO_PART = "P580", "P582", "P585", "P518"

DISSOLUTION_DATE = "P576"

END_DATE_PIDS = ("P570", DISSOLUTION_DATE)
"""Date of death and date of dissolution. With either, all statements about the subject are historical."""

_CUMULATIVE_PIDS = frozenset({"P39", "P54", "P69", "P166", "P1344"})
"""Position held, member of sports team, educated at, award received, participant in. These never expire."""

ClassifiedStatements = list[tuple[Statement, str | None]]
"""(statement, exclusion reason) pairs. The reason is None for an included statement."""


def classify_statements(entity: Entity, pid: str) -> ClassifiedStatements:
    classified: ClassifiedStatements = [(statement, None) for statement in entity.statements.get(pid, [])]

    def list_included() -> list[Statement]:
        return [statement for statement, reason in classified if reason is None]

    def exclude_matching(
        reason: str, predicate: Callable[[Statement], bool], *, allow_empty: bool = False
    ) -> None:
        if allow_empty or not all(map(predicate, list_included())):
            classified[:] = [
                (statement, previous_reason or (reason if predicate(statement) else None))
                for statement, previous_reason in classified
            ]

    exclude_matching("deprecated", lambda statement: statement.rank == "deprecated", allow_empty=True)
    exclude_matching("not yet begun", _starts_in_future, allow_empty=True)
    if pid not in _CUMULATIVE_PIDS:
        exclude_matching("ended", _has_ended, allow_empty=not _is_historical(entity))
    exclude_matching("outranked", lambda statement: statement.rank != "preferred")
    exclude_matching("in another language", _is_non_english)
    if any(isinstance(statement.value, Amount) for statement in list_included()):
        exclude_matching("of a part only", lambda statement: APPLIES_TO_PART in statement.qualifiers)
        latest = max(map(get_point_in_time, list_included()))
        exclude_matching("an earlier figure", lambda statement: get_point_in_time(statement) < latest)
    return classified


def list_current_items(entity: Entity, pid: str) -> list[str]:
    values = (statement.value for statement, reason in classify_statements(entity, pid) if reason is None)
    return [value.id for value in values if isinstance(value, Item)]


def list_memberships(entity: Entity, pid: str) -> list[str]:
    """Return the classes of `entity`. Unlike for values, a preferred class does not exclude normal-rank ones."""
    statements = (
        statement for statement, reason in classify_statements(entity, pid) if reason in (None, "outranked")
    )
    return [statement.value.id for statement in statements if isinstance(statement.value, Item)]


def list_current_containers(entity: Entity, pid: str) -> tuple[str, ...]:
    """Return the items that contain all of `entity` today. Ended statements never count, even if it is dissolved."""
    statements = [
        statement
        for statement in entity.statements.get(pid, [])
        if APPLIES_TO_PART not in statement.qualifiers
    ]
    return tuple(
        sorted(set(list_current_items(Entity(entity.id, {pid: statements}), pid)), key=get_numeric_sort_key)
    )


def is_dissolved(entity: Entity) -> bool:
    return any(
        reason is None and statement.value is not SpecialValue.NONE and not _is_future(statement.value)
        for statement, reason in classify_statements(entity, DISSOLUTION_DATE)
    )


def _is_historical(entity: Entity) -> bool:
    return any(
        statement.rank != "deprecated" and statement.value is not SpecialValue.NONE
        for pid in END_DATE_PIDS
        for statement in entity.statements.get(pid, [])
    )


def _to_date_tuple(time: Time) -> tuple[int, int, int]:
    return time.year, time.month, time.day


def _is_future(value: object) -> bool:
    return isinstance(value, Time) and _to_date_tuple(value) > date.today().timetuple()[:3]


def _starts_in_future(statement: Statement) -> bool:
    return any(map(_is_future, statement.qualifiers.get(START_TIME, [])))


def _has_ended(statement: Statement) -> bool:
    """Return whether an end time has passed. An unknown end time counts as ended; "no value" does not."""
    end_times = statement.qualifiers.get(END_TIME, [])
    return bool(end_times) and not any(end is SpecialValue.NONE or _is_future(end) for end in end_times)


def _is_non_english(statement: Statement) -> bool:
    return isinstance(statement.value, Text) and statement.value.language not in (None, *LANGUAGES)


def get_point_in_time(statement: Statement) -> tuple[int, ...]:
    times = statement.qualifiers.get(POINT_IN_TIME, [])
    return max((_to_date_tuple(time) for time in times if isinstance(time, Time)), default=())
