"""Renders wikitext as plain text, with sentinels for links, list breaks and unreadable content."""

import html
import re
from urllib.parse import unquote

import mwparserfromhell
from mwparserfromhell.nodes import Argument, ExternalLink, HTMLEntity, Node, Template, Text, Wikilink
from mwparserfromhell.wikicode import Wikicode

from mioe_curation.sources.wikipedia.boundaries import remove_masks, resolve_boundaries
from mioe_curation.sources.wikipedia.scanner import UNESCAPE_LITERALS
from mioe_curation.sources.wikipedia.sentinels import (
    BOUNDARY,
    BREAK,
    CONTROL_CHARACTERS,
    UNREADABLE,
    encode_link,
)
from mioe_curation.sources.wikipedia.template_call import TemplateCall
from mioe_curation.sources.wikipedia.template_expansion import expand_template

MAX_LENGTH = 20_000
MAX_NESTING = 20
# Parsing time is quadratic in the number of unclosed brackets, and exponential in the link nesting depth.
MAX_OPENING_BRACKETS = 500
MAX_LINK_NESTING = 3

_TAG = re.compile(r"</?([a-z]+\d?)(?:\s[^<>]*)?/?>", re.IGNORECASE)
_BREAKING_TAGS = {"br", "hr", "li", "ul", "ol", "p", "div", "dd", "dt", "center", "tr", "td"}
_UNREADABLE_TAGS = re.compile(r"<(math|chem|ce|table)\b[^<]*(?:</\1>)?", re.IGNORECASE)
_HIDDEN_ELEMENT = re.compile(
    r"<(s|del|strike|span(?=[^<>]*display: ?none))\b[^<>]*>[^<]*</\1>", re.IGNORECASE
)
_SUPERSCRIPT = re.compile(r"(\b(?:[kcm]?m|mi|ft|in|yd|s|10|2))?<sup\b[^<>]*>([^<]*)</sup>", re.IGNORECASE)
_SUPERSCRIPT_TEMPLATE = re.compile(r"\{\{(?:small)?sup\|([^{}]*)\}\}", re.IGNORECASE)
_LIST_LINE = re.compile(r"(?:^|(?<=\n))[ \t]*[*#:;]+(.*)")
_PARAGRAPH = re.compile(r"\n[ \t\r]*\n|\n-{4,}")
_EMPHASIS = re.compile(r"'{5}|'{3}|'{2}|__[A-Z]+__|[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_EMPHASIS_IN_NUMBER = re.compile(r"(?<=[\d}\]])'{2,5}(?=[ .,]?[\d{\[])|(?<=\d[ .,])'{2,5}(?=\d)")
# Small text with a year dates the value before it: 346<small>2006</small>.
_YEAR_NOTE = r"[^<>{}()|]{0,40}?(?<![\d,.])(?:1[5-9]|20)\d\d(?![\d,]\d)[^<>{}()|]{0,40}"
_SMALL_YEAR_NOTE = re.compile(
    rf"([\w%²'>}}\]])(?:[ {BOUNDARY}]|&nbsp;){{0,3}}"
    rf"(?:<small>({_YEAR_NOTE})</small>|\{{\{{small(?:er)?\|({_YEAR_NOTE})\}}\}})",
    re.IGNORECASE,
)
_BRACKET = re.compile(r"\{\{|\}\}|\[\[|\]\]")
_OPENING = re.compile(r"\{\{|\[\[?")
_UNCLOSED_TAG = re.compile(r"<(?:!--|/?ref\b).*", re.DOTALL | re.IGNORECASE)
_UNPARSED_MARKUP = re.compile(rf"(?:\{{\{{|\[\[|\{{\|)[^{BREAK}]*")
_STRIP_CHARACTERS = f" \t\r\n{BREAK}{BOUNDARY}"
_DELETE_SENTINELS = dict.fromkeys(map(ord, CONTROL_CHARACTERS))
_PLAIN = re.compile(r"[^{}\[\]<&'\n\a*#:;_\u00ad-\uffff]*")
_NON_TEXT_NAMESPACE = re.compile(r"\s*(?:file|image|category)\s*:", re.IGNORECASE)
_INTERWIKI_PREFIX = re.compile(r":?\s*(?:[a-z]{1,3}|wikt|wiktionary|wikisource|commons|species):(?! )")


def render_wikitext(text: str) -> str:
    """Render `text`, which must come from `scanner.mask_opaque_spans`."""
    text = remove_masks(text).strip()
    if len(text) > MAX_LENGTH or len(_OPENING.findall(text)) > MAX_OPENING_BRACKETS:
        return UNREADABLE
    if _PLAIN.fullmatch(text):
        return text
    text = _UNCLOSED_TAG.sub(UNREADABLE, text)
    text = _UNREADABLE_TAGS.sub(UNREADABLE, _HIDDEN_ELEMENT.sub(BOUNDARY, _strip_emphasis(text)))
    if "small" in text.lower():
        text = _SMALL_YEAR_NOTE.sub(r"\1 (\2\3)", text)
    text = _SUPERSCRIPT_TEMPLATE.sub(r"<sup>\1</sup>", text)
    text = _TAG.sub(_replace_tag, _SUPERSCRIPT.sub(_replace_superscript, text))
    # All tags are removed, so escape stray "<" and "{|" to stop the parser from searching for their closers.
    text = _truncate_unbalanced(text).replace("<", "&lt;")
    text = text.replace("{|", "{&#124;")
    rendered = _render_nodes(mwparserfromhell.parse(_mark_list_breaks(text), skip_style_tags=True))
    return _UNPARSED_MARKUP.sub(UNREADABLE, rendered).translate(UNESCAPE_LITERALS)


def _strip_emphasis(text: str) -> str:
    return _EMPHASIS.sub("", _EMPHASIS_IN_NUMBER.sub(BOUNDARY, text) if "''" in text else text)


def _replace_tag(tag: re.Match[str]) -> str:
    return BREAK if tag[1].lower() in _BREAKING_TAGS else BOUNDARY


def _replace_superscript(match: re.Match[str]) -> str:
    """Keep exponents and ordinal suffixes. Other superscripts are footnote markers."""
    base, superscript = match[1] or "", match[2]
    if base and re.fullmatch(r"[-−]?\d+", superscript):
        return f"{base}^{superscript}" if base.isdecimal() else base + superscript
    return base + superscript if superscript in ("st", "nd", "rd", "th") else base + BOUNDARY


def _truncate_unbalanced(text: str) -> str:
    """Truncate `text` at an unbalanced or too deeply nested bracket, where the parser backtracks excessively."""
    open_brackets: list[re.Match[str]] = []
    for bracket in _BRACKET.finditer(text):
        if bracket[0] in ("{{", "[["):
            open_brackets.append(bracket)
            if (
                len(open_brackets) > MAX_NESTING
                or sum(opener[0] == "[[" for opener in open_brackets) > MAX_LINK_NESTING
            ):
                break
        elif open_brackets and open_brackets[-1][0] + bracket[0] in ("{{}}", "[[]]"):
            open_brackets.pop()
        elif not open_brackets:
            return text[: bracket.start()] + UNREADABLE
    return text[: open_brackets[0].start()] + UNREADABLE if open_brackets else text


def _mark_list_breaks(text: str) -> str:
    return _PARAGRAPH.sub(BREAK, _LIST_LINE.sub(rf"{BREAK}\1{BREAK}", text))


def _render_nodes(code: Wikicode) -> str:
    return resolve_boundaries("".join(map(_render_node, code.nodes)))


def _render_node(node: Node) -> str:
    match node:
        case Text():
            return str(node)
        case HTMLEntity():
            return _EMPHASIS.sub("", html.unescape(str(node))).translate(_DELETE_SENTINELS)
        case Wikilink():
            return _render_wikilink(node)
        case ExternalLink():
            text = _render_nodes(node.title) if node.title else "" if node.brackets else str(node.url)
            return BOUNDARY + text + BOUNDARY
        case Template():
            text = expand_template(_build_template_call(node))
            # A space template can group digits, as in 5{{thinsp}}000.
            return text if text.isspace() else BOUNDARY + text + BOUNDARY
        case Argument() if node.default is not None:
            return _render_nodes(node.default)
    return UNREADABLE


def _render_wikilink(node: Wikilink) -> str:
    target = _render_nodes(node.title)
    if _NON_TEXT_NAMESPACE.match(target):
        return BOUNDARY
    display = _render_nodes(node.text) if node.text else target.lstrip(":")
    # A link to a section does not identify the subject of the target article.
    if _INTERWIKI_PREFIX.match(target) or "#" in target:
        return BOUNDARY + display + BOUNDARY
    return encode_link(unquote(target).lstrip(":").translate(_DELETE_SENTINELS), display)


def _build_template_call(template: Template) -> TemplateCall:
    arguments = {
        str(parameter.name).strip(_STRIP_CHARACTERS).lower(): _render_nodes(parameter.value)
        .strip(_STRIP_CHARACTERS)
        .lstrip("* ")
        for parameter in template.params
    }
    return TemplateCall(_render_nodes(template.name).replace(BREAK, "").strip(), arguments)
