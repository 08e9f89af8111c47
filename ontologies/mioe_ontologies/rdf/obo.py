"""Rewrites OBO 1.2 text as the strict OBO 1.4 that Horned-OWL parses. Line numbers are preserved."""

import re
from collections import defaultdict

_CLAUSE = re.compile(r"^[ \t]*([\w-]+):[ \t]*(.*)", re.MULTILINE)
# These clauses are often malformed in hand-edited files.
_UNUSED_TAGS = frozenset({"xref", "def", "comment", "created_by", "creation_date", "date", "remark"})
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_MODIFIERS = rf"\{{(?P<modifiers>\s*[\w:./#-]+\s*=(?:{_QUOTED}|\\.|[^{{}}])*+)\}}"
# With these modifiers, a clause denies a relation or makes it conditional. Horned-OWL would assert it.
_NON_ASSERTING_MODIFIER = re.compile(
    r'\b(?:(?:maxC|c)ardinality\s*=\s*"?0\b|all_only\s*=\s*"?true|gci_filler\s*=)'
)
_CLAUSE_TOKEN = re.compile(rf"{_QUOTED}|\\.|{_MODIFIERS}|(?P<comment>!.*)")
# In a name, quotes are literal, and "!" starts a comment only after whitespace.
_NAME_TOKEN = re.compile(rf"\\.|(?<!\S){_MODIFIERS}(?=\s*(?:!|$))|(?<=\s)(?P<comment>!.*)")
_NAME_SYNTAX = re.compile(r"\\.|([!{}])")
_SYNONYM = re.compile(rf"({_QUOTED})\s*(EXACT|BROAD|NARROW|RELATED)?")
_SCOPED_SYNONYM_TAG = re.compile(r"(exact|broad|narrow|related)_synonym")


_COMMENT_NOTE = "the text after ' !' was read as a comment (write \\! if it is part of the name)"
_MODIFIER_NOTE = "left out, because a modifier makes the clause conditional or negative"


def normalize_obo(text: str) -> tuple[str, list[str]]:
    """Return `text` without comments and trailing modifiers, and notes on what that leaves out."""
    clauses_by_note: dict[str, list[re.Match[str]]] = defaultdict(list)

    def rewrite_clause(clause: re.Match[str]) -> str:
        tag, raw_value = clause[1], clause[2]
        if tag in _UNUSED_TAGS:
            return "!"
        token_pattern = _NAME_TOKEN if tag == "name" else _CLAUSE_TOKEN
        tokens = list(token_pattern.finditer(raw_value))
        if any(_NON_ASSERTING_MODIFIER.search(token["modifiers"] or "") for token in tokens):
            clauses_by_note[_MODIFIER_NOTE].append(clause)
            return "!"
        value = token_pattern.sub(lambda token: "" if token.lastgroup else token[0], raw_value).strip()
        if tag == "name":
            if any(token["comment"] for token in tokens):
                clauses_by_note[_COMMENT_NOTE].append(clause)
            value = _NAME_SYNTAX.sub(lambda token: "\\" + token[1] if token[1] else token[0], value)
        elif tag.endswith("synonym") and (synonym := _SYNONYM.match(value)):
            scoped_tag = _SCOPED_SYNONYM_TAG.fullmatch(tag)
            scope = scoped_tag[1].upper() if scoped_tag else synonym[2] or "RELATED"
            tag, value = "synonym", f"{synonym[1]} {scope} []"
        return f"{tag}: {value}"

    normalized_text = _CLAUSE.sub(rewrite_clause, text)
    return normalized_text, [
        f"line {text.count('\n', 0, clauses[0].start()) + 1}: {note}: {clauses[0][2][:80]!r}"
        + (f", and {len(clauses) - 1:,} more clauses." if len(clauses) > 1 else ".")
        for note, clauses in clauses_by_note.items()
    ]
