"""Terminal-safe formatting of user text, counts, durations and timestamps."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from rich.text import Text

from mioe_ontologies.common.text import escape_control_characters


def escape_text(value: object, style: str = "", *, keep_lines: bool = False) -> Text:
    """Return `value` as literal text: markup is not parsed, and control characters are escaped."""
    lines = str(value).split("\n") if keep_lines else [str(value)]
    return Text("\n".join(map(escape_control_characters, lines)), style=style)


def format_counts(counts: Mapping[Any, int]) -> str:
    """Format the nonzero `counts` as "2 classes, 1 subject". Each key is a status or a plural noun."""
    parts = (
        f"{count:,} {_singularize_noun(name) if count == 1 else name}"
        for name, count in counts.items()
        if count
    )
    return ", ".join(parts) or "none"


def format_compact_count(count: int, limit: int = 1000) -> str:
    """Format `count` in full below `limit`, and in thousands ("12k") from `limit` up."""
    return f"{count:,}" if count < limit else f"{count // 1000:,}k"


def format_duration(seconds: float) -> str:
    """Format `seconds` in the largest unit that gives a value of at least 2."""
    for unit, unit_seconds in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:.0f} {unit}"
    return f"{seconds:.0f} s"


def format_timestamp(timestamp: datetime | float) -> str:
    """Format `timestamp`, a datetime or Unix time, in the local time zone and to the minute."""
    local_time = (
        timestamp.astimezone() if isinstance(timestamp, datetime) else datetime.fromtimestamp(timestamp)
    )
    return local_time.strftime("%Y-%m-%d %H:%M")


def _singularize_noun(noun: object) -> str:
    return re.sub(r"(?<=ss)es$|(?<!s)s$", "", re.sub(r"ies$", "y", str(noun)))
