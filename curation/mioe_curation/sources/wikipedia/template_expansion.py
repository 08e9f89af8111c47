"""Expands templates to their displayed text. An unknown template is unreadable, never empty."""

import re
from collections.abc import Callable
from functools import lru_cache

from mioe_curation.sources.wikipedia import quantity_templates
from mioe_curation.sources.wikipedia.country_codes import get_country_name
from mioe_curation.sources.wikipedia.sentinels import (
    BREAK,
    FROM_WIKIDATA,
    UNREADABLE,
    encode_link,
    strip_links,
)
from mioe_curation.sources.wikipedia.template_call import TemplateCall

Handler = Callable[[TemplateCall], str]

_INLINE_LIST_NAMES = ("flatlist", "plainlist", "treelist", "hlist", "ubl", "unbulletedlist")


def expand_template(call: TemplateCall) -> str:
    if call.key.startswith("formatnum:"):
        return call.name.partition(":")[2].strip()
    if country := get_country_name(call.name):
        return encode_link(country, call["name"] or country)
    if handler := _find_handler(call.key):
        return handler(call)
    if is_infobox_name(call.name):
        return BREAK
    if call.arguments and call.arguments.keys() <= {"date", "reason"}:
        return ""  # Maintenance templates take only these parameters.
    return UNREADABLE


_INFOBOX_NAME = re.compile(
    r"(?:\w+ )?(?:info|taxo|\w*species)box|(?:chem|drug|geo|star|planet|virus|superhero)box\b"
)


def is_infobox_name(name: str) -> bool:
    """Return whether `name` alone identifies a template as an infobox."""
    name = " ".join(name.lower().replace("_", " ").split()).removeprefix("template:")
    return bool(_INFOBOX_NAME.match(name) or name.endswith("infobox")) and not name.startswith("collapsed")


def _create_constant_handler(text: str) -> Handler:
    return lambda _: text


def _get_first_argument(call: TemplateCall) -> str:
    return call[1] or call["text"] or call["content"]


def _get_second_argument(call: TemplateCall) -> str:
    return call[2] or call["text"] or call["name"]


def _get_last_argument(call: TemplateCall) -> str:
    return call["text"] or next(filter(None, reversed(call.positional)), "")


def _expand_list(call: TemplateCall) -> str:
    """Expand a list template. Without arguments, it either starts an inline list or transcludes an unknown one."""
    opens_list = call.key.removeprefix("start") in _INLINE_LIST_NAMES
    return BREAK + BREAK.join(call.positional) + BREAK if call.arguments or opens_list else UNREADABLE


def _expand_spaces(call: TemplateCall) -> str:
    """Treat two or more spaces as a list separator."""
    return BREAK if call[1].isdecimal() and call[1] not in ("0", "1") else " "


def _expand_flag(call: TemplateCall) -> str:
    name = get_country_name(call[1]) or call[1]
    return encode_link(name, call["name"] or name)


def _expand_alternating_values(call: TemplateCall) -> str:
    """Expand arguments that alternate between a region or language and its value."""
    return BREAK + BREAK.join(call.positional[1::2]) + BREAK


def _expand_named_values(call: TemplateCall) -> str:
    values = (value for key, value in call.arguments.items() if re.fullmatch(r"(?:name)?\d+|[a-z]{2,3}", key))
    return BREAK + BREAK.join(values) + BREAK


def _expand_ship(call: TemplateCall) -> str:
    prefix, name, number = (*([] if call.key == "ship" else [call.name]), *call.plain_arguments, "", "", "")[
        :3
    ]
    return encode_link(
        f"{prefix} {name} ({number})" if number else f"{prefix} {name}", f"{prefix} {name}".strip()
    )


def _expand_currency(call: TemplateCall) -> str:
    symbol = call.name.upper().removesuffix("CONVERT").strip()
    scales = {"": "", "k": " thousand", "m": " million", "b": " billion", "t": " trillion"}
    scale = scales.get(call[2], UNREADABLE + call[2]) if call.key.endswith("convert") else ""
    return f"{symbol}{' ' if symbol.isalpha() else ''}{call[1]}{scale}"


_EXCHANGES = {
    "asx": "Australian Securities Exchange",
    "bse": "Bombay Stock Exchange",
    "euronext": "Euronext",
    "fwb": "Frankfurt Stock Exchange",
    "lse": "London Stock Exchange",
    "nasdaq": "Nasdaq",
    "nse": "National Stock Exchange of India",
    "nyse": "New York Stock Exchange",
    "sehk": "Hong Kong Stock Exchange",
    "tsx": "Toronto Stock Exchange",
    "tyo": "Tokyo Stock Exchange",
}


def _expand_stock_listing(call: TemplateCall) -> str:
    return f"{encode_link(_EXCHANGES[call.key], call.name)}: {call[1]}"


def _expand_url(call: TemplateCall) -> str:
    """Expand a URL template. Without an argument, it transcludes the URL from Wikidata."""
    return call[1] or call["url"] or ("" if call.key == "url" else FROM_WIKIDATA)


def _expand_fossil_range(call: TemplateCall) -> str:
    if call[3]:
        return call[3]
    span = "–".join(filter(None, call.positional[:2]))
    return (f"{span} Ma" if strip_links(call[1])[:1].isdecimal() else span) + BREAK


# Patterns match normalized names: lowercase, without spaces, hyphens or underscores. The first match is used.
_HANDLERS_BY_PATTERN: dict[str, Handler] = {
    # Values transcluded from Wikidata.
    r"#(?:property|statements):.*|#invoke:(?:wd|wikidata.*)|wd"
    r"|.*wikidata.*": _create_constant_handler(FROM_WIKIDATA),
    r"url|official(?:url|website|site)?": _expand_url,
    # Footnotes, citations, maintenance tags, icons and media.
    r"efn\w*|sfn\w*|harv(?:nb|p|txt)?|refn?|rp?|gr|c?(?:ref|note)(?:label|tag|2)?|#tag:ref|cit(?:e|ation)\w*"
    r"|cn|fact|dubious|clarify|when|who|specify|update\w*|vague|deadlink|\w+(?:needed|inline|verification)"
    r"|(?:increase|decrease)\w*|steady|nochange|gain|loss|profit|up|down|growth|extinct|kia|dow|pow|wia"
    r"|executed|surrendered|assassinated|flag(?:icon|deco)\w*|\w{2,3}icon|icon|inlang|ri(?:nt|con)?|fn|p\."
    r"|colou?r(?:box|sample)|listen|audio|multipleimage|photomontage|switcher|map(?:link|caption)|respell"
    r"|locationmap\w*|cssimagecrop|anchor|0|shy|wbr|zwsp|zwj|lrm|rlm|[\w.]+ref|campaignbox\w*"
    r"|collapsedinfobox\w*|(?:good|featured)article|use\w+(?:dates|english)": _create_constant_handler(""),
    # Spacing and punctuation.
    r"break|br\d?|parabr|pb|clear\w*|clr|hr|[·•*]|dot|middot|bull|,|\\|end\w*list"
    r"|treelist/.*|": _create_constant_handler(BREAK),
    r"nbsp|spaces?|nbs": _expand_spaces,
    r"thinsp|hairsp|(?:figure|thin|hair|en|em)space|ensp|emsp|pad|sp": _create_constant_handler(" "),
    r"sn(?:d|ds|dash)|spnd|spaced(?:en|n)?dash|dash": _create_constant_handler(" – "),
    r"e?ndash|–": _create_constant_handler("–"),
    r"e?mdash|—": _create_constant_handler("—"),
    r"nbh(?:yph)?": _create_constant_handler("-"),
    r"!|pipe": _create_constant_handler("|"),
    r"=": _create_constant_handler("="),
    r"'s?|`": lambda call: call.name.replace("`", "'"),
    r"okina": _create_constant_handler("ʻ"),
    r"pi": _create_constant_handler("π"),
    # Lists.
    r"nativenamelist|v(?:ideo)?g(?:ame)?release\w*|vgr": _expand_alternating_values,
    r"nameinvariouslanguages|nameinofficiallanguages": _expand_named_values,
    r"(?!flag)\w*list|ubl\w*|ubt|ul|listcollapsed|unbulleted|commaseparatedentries|enum": _expand_list,
    r"legend\d?": lambda call: f"{BREAK}{call[2]}{BREAK}",
    # Dates and quantities.
    r"filmdate": quantity_templates.expand_film_dates,
    r"oldstyledate(?:dy)?": quantity_templates.expand_old_style_date,
    r"(?:birth|death|start|end|release|launch)(?:date|year)\w*|[bd]da|dob|date"
    r"|dts": quantity_templates.expand_date,
    r"oldstyledateny": _get_first_argument,
    r"asof": lambda call: f"as of {quantity_templates.expand_date(call)}",
    r"circa|c\.?|ca\.?": lambda call: f"c. {'–'.join(call.positional[:2])}",
    r"floruit|fl\.?": lambda call: f"fl. {'–'.join(call.positional[:2])}",
    r"bce?|ce|ad": lambda call: f"{call[1]} {call.name.upper()}",
    r"fossilrange|geologicalrange|temporalrange": _expand_fossil_range,
    r"convert|cvt": quantity_templates.expand_convert,
    r"height|weight|duration": quantity_templates.expand_named_units,
    r"val": quantity_templates.expand_val,
    r"e|x10\^": lambda call: f"e{call[1]}",
    r"s?frac(?:tion)?": quantity_templates.expand_fraction,
    r"popdensity": quantity_templates.expand_density,
    r"coord(?:inates)?": quantity_templates.expand_coordinates,
    r"\w{0,3}[$€£¥₹]"
    r"|(?:usd|cad|aud|nzd|gbp|eur|jpy|cny|inr|chf|sek|nok|dkk|krw|rub)(?:convert)?": _expand_currency,
    # Names and links.
    r"flag(?:u|country|cty|athlete|link|list|nation)?|shipboxflag|fbw?|ru|cr|bk|ih": _expand_flag,
    r"army|navy|airforce": lambda call: f"{get_country_name(call[1]) or call[1]} {call.name.title()}",
    r"sclass2?": lambda call: f"{call[1]}-class {call[2]}",
    r"ill|interlanguagelink\w*": lambda call: encode_link(call[1], call["lt"] or call[1]),
    r"sortname": lambda call: encode_link(call[3] or f"{call[1]} {call[2]}", f"{call[1]} {call[2]}"),
    r"ship|uss|hms|hmas|hmcs|sms|ss|rms|mv|usns": _expand_ship,
    "|".join(_EXCHANGES): _expand_stock_listing,
    r"linktext|chem2?|ipac\w+|sic|notatypo": lambda call: "".join(call.positional),
    r"zh": lambda call: call["c"] or call["s"] or call["t"] or call[1] or call["p"],
    # Language and style wrappers.
    r"langx?|rtllang|nativename|nativephrase|script|colou?r|colou?redlink|font?size|sort|lower|raise"
    r"|align": _get_second_argument,
    r"transl(?:it|iteration)?|resize|fontcolou?r|ipa|hidden": _get_last_argument,
    r"(?:lang|ipa)\w{2,3}(?:latn|cyrl)?|ipalink|no(?:wrap(?:links)?|wr|br|break|bold|italics?|underlines)"
    r"|small(?:er|caps|div)?|big(?:ger)?|larger?|huge|midsize|cent(?:er|re)|left|right|long(?:item|link)"
    r"|abbr|abbrlink|tooltip|propername|em|strong|m?var|sc|sub|code|mono|italics?|j|font|text|allowwrap"
    r"|nastaliq|nq|nihongo|marriage|married|basedon|sigfig|round|rnd|nts|formatprice|(?:rail|track)gauge"
    r"|isbnt?|oclc|issn(?:link)?|icd9|gnis\d?|postcode|compositionbar|linkifexists": _get_first_argument,
}
_COMPILED_HANDLERS = [(re.compile(pattern), handler) for pattern, handler in _HANDLERS_BY_PATTERN.items()]


@lru_cache(maxsize=4096)
def _find_handler(key: str) -> Handler | None:
    return next((handler for pattern, handler in _COMPILED_HANDLERS if pattern.fullmatch(key)), None)
