"""Country names for templates such as {{ZAF}} and {{flag|GER}}."""

from functools import cache

# Countries whose Wikipedia name differs from ISO 3166, sports codes, and former states.
_NAME_OVERRIDES = {
    "BRN": "Brunei",
    "CIV": "Ivory Coast",
    "COD": "Democratic Republic of the Congo",
    "COG": "Republic of the Congo",
    "CPV": "Cape Verde",
    "CZE": "Czech Republic",
    "FLK": "Falkland Islands",
    "FSM": "Federated States of Micronesia",
    "MAC": "Macau",
    "PSE": "Palestine",
    "RUS": "Russia",
    "TUR": "Turkey",
    "VAT": "Vatican City",
    "VGB": "British Virgin Islands",
    "VIR": "United States Virgin Islands",
    "CSA": "Confederate States of America",
    "CSK": "Czechoslovakia",
    "DDR": "East Germany",
    "ENG": "England",
    "EU": "European Union",
    "FRG": "West Germany",
    "KOS": "Kosovo",
    "NIR": "Northern Ireland",
    "SCG": "Serbia and Montenegro",
    "SCO": "Scotland",
    "USSR": "Soviet Union",
    "WAL": "Wales",
    "YUG": "Yugoslavia",
}
_CODE_ALIASES = """
    ALG:DZA ANG:AGO BAH:BHS BAN:BGD BAR:BRB BOT:BWA BUL:BGR CAM:KHM CHI:CHL CRC:CRI CRO:HRV DEN:DNK DRC:COD
    ESA:SLV FIJ:FJI GDR:DDR GER:DEU GRE:GRC GUA:GTM HAI:HTI HON:HND INA:IDN IRI:IRN KSA:SAU KUW:KWT LAT:LVA
    MAS:MYS MGL:MNG MON:MCO MYA:MMR NED:NLD NEP:NPL NGR:NGA OMA:OMN PAR:PRY PHI:PHL POR:PRT PRC:CHN PUR:PRI
    ROC:TWN ROK:KOR ROM:ROU RSA:ZAF SAF:ZAF SIN:SGP SLO:SVN SRI:LKA SUD:SDN SUI:CHE TAN:TZA TCH:CSK TRI:TTO
    UAE:ARE UK:GBR URS:USSR URU:URY US:USA VIE:VNM ZAM:ZMB ZIM:ZWE
"""
_NATIONALITIES = """
    Afghan:AFG American:USA Argentine:ARG Australian:AUS Austrian:AUT Belgian:BEL Brazilian:BRA British:GBR
    Bulgarian:BGR Canadian:CAN Chilean:CHL Chinese:CHN Colombian:COL Croatian:HRV Cuban:CUB Czech:CZE
    Danish:DNK Dutch:NLD Egyptian:EGY English:GBR Filipino:PHL Finnish:FIN French:FRA German:DEU Greek:GRC
    Hungarian:HUN Icelandic:ISL Indian:IND Indonesian:IDN Iranian:IRN Irish:IRL Israeli:ISR Italian:ITA
    Japanese:JPN Kenyan:KEN Mexican:MEX Nigerian:NGA Norwegian:NOR Pakistani:PAK Peruvian:PER Polish:POL
    Portuguese:PRT Romanian:ROU Russian:RUS Scottish:GBR Serbian:SRB Soviet:USSR Spanish:ESP Swedish:SWE
    Swiss:CHE Thai:THA Turkish:TUR Ukrainian:UKR Vietnamese:VNM Welsh:GBR England:GBR Scotland:GBR Wales:GBR
"""


def get_country_name(code: str) -> str | None:
    return _load_countries().get(code) if len(code) <= 4 and code.isupper() else None


def match_country(name: str) -> str | None:
    """Return the country for the last part of an address, such as "Sweden" or "U.S."; None for a region."""
    # Georgia is excluded because it is usually the US state, as in "Atlanta, Georgia".
    if name in _load_countries().values() and name != "Georgia":
        return name
    return get_country_name(name.replace(".", ""))


def get_sovereign_state(name: str) -> str | None:
    """Return the sovereign state for a nationality, or for England, Scotland or Wales."""
    return get_country_name(_parse_pairs(_NATIONALITIES).get(name, ""))


@cache
def _parse_pairs(table: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in table.split())


@cache
def _load_countries() -> dict[str, str]:
    import pycountry  # Slow to import, and most pages have no country template.

    iso_names = {
        country.alpha_3: getattr(country, "common_name", country.name) for country in pycountry.countries
    }
    names = iso_names | _NAME_OVERRIDES
    return names | {
        code: names[canonical_code] for code, canonical_code in _parse_pairs(_CODE_ALIASES).items()
    }
