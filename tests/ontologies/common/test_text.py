import pytest

from mioe_ontologies.common.text import resolve_name, split_list
from mioe_ontologies.errors import NotFoundError


@pytest.mark.parametrize(("name", "expected"), [("MP", "MP"), ("mp", "mp"), (" RIVER ", "river")])
def test_resolve_name_prefers_exact_match_and_ignores_case(name, expected):
    assert resolve_name(name, iter(["river", "MP", "mp"])) == expected


def test_resolve_name_error_suggests_closest_name():
    with pytest.raises(NotFoundError, match=r"no class 'rivr' in this study\. Did you mean 'river'"):
        resolve_name("rivr", ["river"], scope="in this study")


def test_split_list_strips_items_and_drops_empty_items():
    assert split_list(" a, b ,,") == ["a", "b"]
    assert split_list("a, b; c", ";") == ["a, b", "c"]
    assert split_list(None) == []
