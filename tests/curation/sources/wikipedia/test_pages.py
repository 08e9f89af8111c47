import bz2
import gzip
import json

import pytest
from typer.testing import CliRunner

from mioe_curation.sources.wikipedia import Page, iter_response_pages, read_pages
from mioe_ontologies.errors import InputError
from mioe_tui.cli.main import app

EXPORT = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">
<page><title>Velmar</title><ns>0</ns><id>1</id>
  <revision><id>12</id><contributor><id>99</id></contributor><text>new &amp; true</text></revision>
  <revision><id>11</id><text>old</text></revision>
</page>
<page><title>Talk:Velmar</title><ns>1</ns><revision><id>13</id><text>talk</text></revision></page>
<page><title>Welmar</title><ns>0</ns><revision><id>14</id><text>#REDIRECT [[Velmar]]</text></revision></page>
</mediawiki>"""


def test_read_pages_uses_file_name_as_title(tmp_path):
    path = tmp_path / "velmar%2FOss_Inc..wikitext.gz"
    path.write_bytes(gzip.compress(b"text"))
    assert list(read_pages(path)) == [Page("Velmar/Oss Inc.", "text")]


def test_read_pages_xml_export_returns_latest_revision(tmp_path):
    path = tmp_path / "export.xml.bz2"
    path.write_bytes(bz2.compress(EXPORT.encode()))
    assert list(read_pages(path)) == [Page("Velmar", "new & true", "12")]


@pytest.mark.parametrize(
    "response",
    [
        {"query": {"pages": {"1": {"title": "Oss", "revisions": [{"revid": 5, "*": "text"}]}, "-1": {}}}},
        {
            "query": {
                "pages": [
                    {"title": "Oss", "revisions": [{"revid": 5, "slots": {"main": {"content": "text"}}}]}
                ]
            }
        },
        {"parse": {"title": "Oss", "revid": 5, "wikitext": {"*": "text"}}},
    ],
)
def test_iter_response_pages_accepts_every_response_format(response):
    assert list(iter_response_pages(response)) == [Page("Oss", "text", "5")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xml", EXPORT[:-40], "cannot be read as a MediaWiki export"),
        ("a.xml", "<html/>", "root element is <html>"),
        ("a.xml", '<!DOCTYPE mediawiki [<!ENTITY a "b">]><mediawiki/>', "DOCTYPE"),
        ("a.xml", "<mediawiki>" + "<a>" * 20, "nest more than 16"),
        ("a.xml", "<page><revision><text>" + "a" * (5 << 20), "more than 4 MB"),
        ("a.wikitext", "a" * (5 << 20), "more than 4 MB"),
        ("a.json", "{", "not valid JSON"),
        ("a.json", "[1]", "not a MediaWiki API response"),
        ("a.json", '{"query": {}}', "no article wikitext"),
    ],
    ids=lambda value: value[:20],
)
def test_read_pages_invalid_file_reports_name_and_cause(tmp_path, name, content, cause):
    path = tmp_path / name
    path.write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        list(read_pages(path))


def test_read_pages_parses_real_responses_and_export(real_data_directory):
    directory = real_data_directory / "wikipedia/api"
    for path in [*directory.glob("revisions_*.json"), directory / "parse_wikitext_formatversion2.json"]:
        assert all(page.wikitext for page in read_pages(path))
    assert "Berlin" in {page.title for page in read_pages(directory / "enwiki-minidump.xml.bz2")}


def test_infobox_command_prints_parsed_and_unparsed_fields(tmp_path):
    path = tmp_path / "Velmar.wikitext"
    path.write_text(
        "{{Infobox town|trees={{hlist|Oak|<nowiki>[/ash]</nowiki>}}|mayor={{mystery}}|area={{wd|P2046}}}}"
    )
    (row,) = json.loads(CliRunner().invoke(app, ["infobox", str(path), "--json"]).stdout)
    assert (row["template"], row["unparsed"], row["from_wikidata"]) == ("Infobox town", ["mayor"], ["area"])
    assert row["fields"] == {"trees": ["Oak", "[/ash]"], "mayor": [], "area": []}
    table = CliRunner().invoke(app, ["infobox", str(path)]).stdout
    assert "Oak | [/ash]" in table
    assert "(unparsed: {{mystery}})" in table


def test_read_pages_includes_redirects_on_request(tmp_path):
    path = tmp_path / "Old Orrel.wikitext"
    path.write_text("#REDIRECT [[Orrel#History|Old town]]", encoding="utf-8")
    assert list(read_pages(path)) == []
    assert [page.redirect for page in read_pages(path, include_redirects=True)] == ["Orrel#History"]
