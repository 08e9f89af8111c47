"""Limits on nesting depth and entity expansion that would crash or stall a parser. Checks raise `ValueError`."""

import re
from typing import Any
from xml.parsers import expat

from pydantic_core import from_json

from mioe_ontologies.common.bounded_io import MEGABYTE

MAX_DEPTH = 200
"""Equal to the recursion limit of pydantic's JSON parser."""
MAX_TAG_BYTES = 16 * MEGABYTE


def _compile_token_pattern(quotes: str, structure_pattern: str) -> re.Pattern[str]:
    # The closing quote is optional, so that an unterminated string is scanned only once.
    string_pattern = "|".join(
        rf"{quote * 3}(?:[^\\{quote}]++|\\.|{quote}(?!{quote * 2}))*+(?:{quote * 3})?"
        rf"|{quote}(?:[^\\{quote}]++|\\.)*+{quote}?"
        for quote in quotes
    )
    return re.compile(rf"{string_pattern}|<[^<>\s]*+>|\#[^\n]*|\\.|{structure_pattern}", re.DOTALL)


_TURTLE_TOKENS = _compile_token_pattern("\"'", r"(?P<open><<)|(?P<close>>>)")
_OWL_TOKENS = _compile_token_pattern(
    '"',
    r"(?P<open>\()|(?P<close>\))|(?P<deeper>\b(?:some|only|not|min|max|exactly)\b)"
    r"|(?P<next>,|\b(?:and|or)\b|\w:\s)",
)
_TOML_TOKENS = _compile_token_pattern(
    "\"'", r"(?P<open>[\[{])|(?P<close>[\]}])|(?P<deeper>\.)|(?P<next>[,=\n])"
)
_ENTITY_REFERENCE = re.compile(r"&([^\s&;]++);")


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"the document nests more than {MAX_DEPTH} levels deep")


def _check_nesting(token_pattern: re.Pattern[str], text: str) -> None:
    depth = 0
    depth_stack = [0]
    for token in token_pattern.finditer(text):
        match token.lastgroup:
            case "open":
                depth += 1
                depth_stack.append(depth)
            case "close" if len(depth_stack) > 1:
                depth = depth_stack.pop() - 1
            case "deeper":
                depth += 1
            case "next":
                depth = depth_stack[-1]
        _check_depth(depth)


def check_turtle(text: str) -> None:
    """Limit the nesting of quoted triples in `text`, the only construct on which Oxigraph recurses."""
    if "<<" in text:
        _check_nesting(_TURTLE_TOKENS, text)


def check_owl(text: str) -> None:
    """Limit the nesting of parentheses and of Manchester restrictions (`p some q some C`) in `text`."""
    _check_nesting(_OWL_TOKENS, text)


def check_toml(text: str) -> None:
    """Limit the nesting of brackets and dotted keys in `text`, for which tomllib needs quadratic time and memory."""
    _check_nesting(_TOML_TOKENS, text)


def parse_json(text: str) -> Any:
    """Parse `text`, rejecting excessive nesting and lone surrogates, which JSON allows but DuckDB cannot store."""
    try:
        return from_json(text)
    except ValueError as error:
        if "recursion limit" in str(error):
            _check_depth(MAX_DEPTH + 1)
        raise


def check_xml(data: bytes, limit: int) -> tuple[str, dict[str, str]]:
    """Check the XML document `data`, and return the name and attributes of its root element.

    Entities may expand to at most `limit` bytes.
    """
    roots: list[tuple[str, dict[str, str]]] = []
    entity_sizes: dict[str, int] = {}
    depth = 0

    def enter_element(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if not depth:
            roots.append((name, attributes))
        _check_depth(depth := depth + 1)

    def exit_element(_: object) -> None:
        nonlocal depth
        depth -= 1

    def compute_expanded_size(text: str) -> int:
        size = len(text) + sum(entity_sizes.get(match[1], 0) for match in _ENTITY_REFERENCE.finditer(text))
        if size > limit:
            raise ValueError(f"XML entities expand to more than {limit // MEGABYTE} MB")
        return size

    def declare_entity(name: str, _: object, text: str | None, *__: object) -> None:
        entity_sizes[name] = compute_expanded_size(text or "")

    parser = expat.ParserCreate(namespace_separator="")
    parser.StartElementHandler, parser.EndElementHandler = enter_element, exit_element
    parser.EntityDeclHandler = declare_entity
    parser.EndDoctypeDeclHandler = lambda: compute_expanded_size(data.decode(errors="replace"))
    for start in range(0, len(data), MEGABYTE):
        parser.Parse(data[start : start + MEGABYTE])
        # Expat rescans an incomplete tag for every chunk.
        if start - parser.CurrentByteIndex > MAX_TAG_BYTES:
            raise ValueError(f"the document has a tag or comment of more than {MAX_TAG_BYTES // MEGABYTE} MB")
    parser.Parse(b"", True)
    return roots[0]
