from mioe_curation import Filter, Workspace
from mioe_curation.sample import import_sample


def test_import_sample_creates_conflicts_of_every_type_and_verifies_nothing(bundled_catalogue, tmp_path):
    workspace = Workspace.create_from_catalogue(tmp_path, bundled_catalogue)
    before = workspace.load_catalogue()
    import_sample(workspace)

    facts = workspace.facts(Filter(source="sample-wikidata"))
    all_types = {"item", "text", "date", "quantity"}
    assert {fact.type for fact in facts if fact.status == "conflict"} == all_types
    assert {
        fact.type for fact in facts if fact.status == "unverified" and len(fact.sources) == 2
    } == all_types
    assert workspace.count_facts_by_status()["agreed"] == 0
    for claim in (claim for fact in facts for claim in fact.claims if claim.source != "model"):
        assert claim.source in ("sample-wikidata", "sample-infobox")
        assert "not from Wikidata or Wikipedia" in claim.raw
        assert (claim.reference, claim.revision, {value.qid for value in claim.values}) == (
            None,
            None,
            {None},
        )
    assert workspace.load_catalogue() == before
    assert import_sample(workspace).claims == 0
