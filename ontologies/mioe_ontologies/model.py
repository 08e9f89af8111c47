"""The records that every reader produces and the workspace stores."""

from dataclasses import dataclass, field
from typing import Literal

from mioe_ontologies.dataset import Axiom

ValueType = Literal["item", "text", "date", "quantity"]

MODEL_SOURCE = "model"
"""The source of the starter facts. A language model wrote them, so they never verify another claim."""


@dataclass(frozen=True, slots=True)
class BenchmarkClass:
    """A class under one axiom. "disease" under instance_of and under subclass_of are two of these."""

    axiom: Axiom
    name: str
    labels: tuple[str, ...] = ()
    """Accepted answers besides the name."""
    iri: str | None = None
    qid: str | None = None
    parents: tuple[str, ...] = ()
    """Names of the classes or groups directly above it."""
    overlaps: tuple[str, ...] = ()
    """Names of classes that share subjects with it in the world, and so are never paired with it."""
    schema_org: str | None = None
    wordnet: str | None = None
    """A synset name, such as `city.n.01`."""


@dataclass(frozen=True, slots=True)
class Attribute:
    axiom: Axiom
    class_name: str
    name: str
    type: ValueType = "text"
    pid: str | None = None
    """The Wikidata property; None where values are entered by other means."""
    inverse: bool = False
    """The values are the items that point at the subject through `pid`."""
    infobox_fields: tuple[str, ...] = ()
    fast_changing: bool = False


@dataclass(frozen=True, slots=True)
class Template:
    axiom: Axiom
    relation: str
    """The axiom, an attribute's name, or `context`."""
    text: str
    """Holds `SUBJECT_SLOT` once."""
    class_name: str | None = None
    """None: for every class of the axiom that has the relation."""
    subject: str | None = None
    """Set for a sentence that is about one subject."""
    source: str = MODEL_SOURCE
    credit: str | None = None


@dataclass(frozen=True, slots=True)
class Subject:
    axiom: Axiom
    class_name: str
    name: str
    """As it is written in a prompt."""
    qid: str | None = None
    wikipedia: str | None = None
    """The title of its English article."""
    source: str = MODEL_SOURCE


@dataclass(frozen=True, slots=True)
class Value:
    text: str
    """A label or text; an ISO date at its own precision; or a number, with its unit if it has one.

    Empty for an item whose label is unknown.
    """
    aliases: tuple[str, ...] = ()
    """Other accepted spellings."""
    qid: str | None = None
    link: str | None = None
    """The title of the Wikipedia article that it links to."""


@dataclass(frozen=True, slots=True)
class Claim:
    """What one source says of one subject's attribute. No values means that the source has none."""

    axiom: Axiom
    class_name: str
    subject: str
    attribute: str
    source: str
    values: tuple[Value, ...]
    raw: str = ""
    """The evidence as the source holds it."""
    revision: str | None = None
    reference: str | None = None
    """Where the evidence can be seen."""


@dataclass(slots=True)
class Catalogue:
    """The bundled catalogue, or whatever one import or fetch adds to a workspace."""

    classes: list[BenchmarkClass] = field(default_factory=list)
    attributes: list[Attribute] = field(default_factory=list)
    templates: list[Template] = field(default_factory=list)
    subjects: list[Subject] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
