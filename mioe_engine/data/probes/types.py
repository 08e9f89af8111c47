"""The record of one forced choice."""

from dataclasses import dataclass
from typing import Literal, get_args

ProbeKind = Literal["class", "attribute", "superclass", "shared_superclass", "disjoint", "domain"]
PROBE_KINDS: tuple[ProbeKind, ...] = get_args(ProbeKind)


@dataclass(frozen=True, slots=True)
class Probe:
    """A choice between two continuations of a subject's prefix followed by `suffix`."""

    kind: ProbeKind
    suffix: str
    """Directly follows the subject's name, which ends the prefix."""
    source_answer: str
    """True of the source and not of the base, with its leading space. In `shared_superclass`, true of neither."""
    base_answer: str
    """True of the base and not of the source, with its leading space. In `shared_superclass`, true of both."""
    depth: int | None = None
    """The number of edges up to the class asked about: from the source's class in `superclass`, else the base's."""

    @property
    def should_flip(self) -> bool:
        """Whether a patch of the class should change the choice to `source_answer`, rather than keep it."""
        return self.kind not in ("attribute", "shared_superclass")
