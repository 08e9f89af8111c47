import pytest

from mioe_curation.sync import Services, SyncOptions, resolve_contact, sync
from mioe_ontologies.errors import ConfigError


def test_resolve_contact_prefers_argument_then_environment_then_stored_value(empty_workspace, monkeypatch):
    assert resolve_contact(empty_workspace) == ""
    assert resolve_contact(empty_workspace, prompt=lambda: " stored@example.org ") == "stored@example.org"
    assert resolve_contact(empty_workspace, prompt=lambda: "unused@example.org") == "stored@example.org"
    monkeypatch.setenv("MIOE_CONTACT", "environment@example.org")
    assert resolve_contact(empty_workspace) == "environment@example.org"
    assert resolve_contact(empty_workspace, "argument@example.org") == "argument@example.org"


def test_resolve_contact_does_not_store_invalid_prompted_contact(empty_workspace):
    with pytest.raises(ConfigError, match="contact 'me'"):
        resolve_contact(empty_workspace, prompt=lambda: "me")
    assert resolve_contact(empty_workspace) == ""


@pytest.mark.parametrize(
    ("contact", "expected"),
    [
        ("User:Ada L.", "([[User:Ada L.]])"),
        ("[[User:Ada]]", "([[User:Ada]])"),
        ("(wikipedia:en; User:Ada)", "(wikipedia:en; User:Ada)"),
        ("Ada, ada+lab@3dlab.org", "(Ada, ada+lab@3dlab.org)"),
        ("https://example.org/~ada", "(https://example.org/~ada)"),
    ],
)
def test_user_agent_has_contact_in_recognized_form(contact, expected):
    assert f" {expected} " in Services(contact, "http://127.0.0.1/", "http://127.0.0.1/").user_agent


def test_sync_converts_stored_user_name(fake_services, create_workspace):
    (workspace := create_workspace()).set_setting("contact", "User:Ada")
    services = Services(resolve_contact(workspace), fake_services.sparql.url, fake_services.wikipedia.url)
    sync(workspace, services, SyncOptions(subjects=0, sources=["wikidata"]))
    assert "([[User:Ada]])" in fake_services.sparql.requests[0].headers["User-Agent"]
    assert resolve_contact(workspace) == "[[User:Ada]]"


def test_sync_stores_contact(fake_services, create_workspace):
    fake_services.run_sync(workspace := create_workspace(), subjects=0)
    assert resolve_contact(workspace) == "tester@example.org"
