from dataclasses import replace

import pytest

from mioe_curation import Choice, Filter
from mioe_curation.importing import import_paths
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Claim, Subject, Value
from support.tables import read_table_facts

CITY = "instance_of", "city"
LABELS = "qid\tlabel\taliases\nQ1156\tMumbai\tBombay|Gateway City\nQ1352\tChennai\tMadras|Gateway City\n"


def list_names(workspace):
    return [subject.name for subject in workspace.list_subjects()]


@pytest.fixture
def import_text(empty_workspace, write_file):
    return lambda content, name="survey.csv": import_paths(empty_workspace, [write_file(name, content)])


@pytest.fixture
def city_workspace(empty_workspace):
    subjects = [Subject(*CITY, "Mumbai", "Q1156"), Subject(*CITY, "Chennai", "Q1352", "Chennai City")]
    spellings = (Value("Chennai", ("Madrasapatnam",)),)
    claims = [Claim(*CITY, "Mumbai", "rival", "model", spellings)]
    empty_workspace.store(Catalogue([BenchmarkClass(*CITY)], subjects=subjects, claims=claims))
    return empty_workspace


@pytest.fixture
def read_text_facts(write_file):
    def read_content(content, existing=None):
        return read_table_facts(write_file("t.csv", content), existing, notes := []), notes

    return read_content


@pytest.mark.parametrize(
    "rows",
    [
        "country,founded\nPerth,town,Scotland,1210\nPerth,town,Australia,1829",
        "country\nPerth,town,Scotland\nPERTH,town,Australia",
        "country,state\nPerth,town,Australia,Tasmania\nPerth,town,Australia,Western Australia",
        "born\nPerth,person,1901-02-03\nPerth,person,1950-06-07",
        "director,studio\nPerth,film,Ann Lee,Rank\nPerth,film,Bo Ek,Nordisk",
        "attribute,value\nPerth,town,country,Scotland\nPerth,town,founded,1210\n"
        "Perth,town,country,Australia\nPerth,town,founded,1829",
        "qid,country\nPerth,town,Q3183,\nPerth,town,Q203000,\nPerth,town,,Scotland",
    ],
    ids=range(7),
)
def test_read_facts_holds_back_namesakes_with_note(read_text_facts, rows):
    facts, notes = read_text_facts(f"subject,class,{rows}\nOban,village\n")
    assert [subject.name for subject in facts.subjects] == ["Oban"]
    assert {claim.subject for claim in facts.claims} <= {"Oban"}
    assert [entry.name for entry in facts.classes] == ["village"]
    assert "'Perth'" in notes[-1]


@pytest.mark.parametrize(
    "rows",
    [
        "attribute,value\nAlma,town,country,Spain\nAlma,town,country,France",
        "language,capital\nAlma,country,Spanish,Rey\nAlma,country,French,Rey",
        "country\nAlma,river,Spain\nAlma,river,France",
        "country,opened\nAlma,station,Spain,1928\nAlma,station,France,1928",
        "sponsor\nAlma,team,Acme\nAlma,team,Zenith",
        "sponsor,coach\nAlma,team,Acme,Ann\nAlma,team,Acme,Bo\nAlma,team,Zenith,Ann\nAlma,team,Zenith,Bo",
        "founded\nAlma,town,1880\nAlma,town,1880-05-01",
        "founded,qid\nAlma,town,1880,Q5\nAlma,town,1911,Q5",
    ],
    ids=range(8),
)
def test_read_facts_merges_rows_of_multi_valued_attribute(read_text_facts, rows):
    facts, notes = read_text_facts(f"subject,class,{rows}\n")
    assert ([subject.name for subject in facts.subjects], notes) == (["Alma"], [])
    assert len(facts.claims[0].values) == 2


@pytest.mark.parametrize(("cardinality", "expected_count"), [("single", 0), ("open", 1)])
def test_read_facts_follows_cardinality_of_existing_attribute(read_text_facts, cardinality, expected_count):
    existing = Catalogue([BenchmarkClass(*CITY)], [Attribute(*CITY, "patron", cardinality=cardinality)])
    facts, _ = read_text_facts("subject,class,patron\nAlma,city,Ann\nAlma,city,Bo\n", existing)
    assert len(facts.subjects) == expected_count


def test_import_keeps_namesake_with_other_qid_apart(city_workspace, import_text):
    table = 'subject,class,qid,wikipedia,state\nMumbai,city,Q7,"Mumbai, Ohio",Ohio\nChennai,city,Q8,,Utah\n'
    for _ in range(2):
        report = import_text(table)
        qids = {subject.name: subject.qid for subject in city_workspace.list_subjects()}
        assert qids == {"Mumbai": "Q1156", "Mumbai, Ohio": "Q7", "Chennai": "Q1352"}
        assert [fact.subject for fact in city_workspace.facts(Filter(attribute="state"))] == ["Mumbai, Ohio"]
        assert "'Chennai' is 'Q8' here" in report.notes[-1]


def test_import_new_version_corrects_qid(empty_workspace, import_text):
    for qid in ("Q7", "Q8"):
        import_text(f"subject,class,qid\nAlma,city,{qid}\n")
    assert [subject.qid for subject in empty_workspace.list_subjects()] == ["Q8"]


def test_import_joins_aliases_to_their_subjects(city_workspace, write_file):
    expected_subjects = {
        "bombay,city,,": "Mumbai",
        "Bom Bahia,city,Q1156,": "Mumbai",
        "Mombaim,port,Q1156,": "Mumbai",
        "Manbai,city,,Mumbai": "Mumbai",
        "Chennai City,city,,": "Chennai",
        "Madrasapatnam,city,,": "Chennai",
    }
    table = write_file("survey.csv", "\n".join(["subject,class,qid,wikipedia", *expected_subjects]))
    report = import_paths(city_workspace, [table, write_file("labels.tsv", LABELS)])
    assert list_names(city_workspace) == ["Chennai", "Mumbai", "Mumbai"]
    assert [join[2:] for join in report.tables.aliases] == [
        (row.partition(",")[0], subject) for row, subject in expected_subjects.items()
    ]


def test_import_does_not_join_ambiguous_or_unrelated_names(city_workspace, import_text):
    import_text(LABELS, "labels.tsv")
    rows = ["Gateway City,city,,", "Bombay,film,,", "Madras,city,Q9,", "Colaba,city,,Mumbai#Colaba"]
    report = import_text("\n".join(["subject,class,qid,wikipedia", *rows]))
    assert set(list_names(city_workspace)) == {
        "Chennai",
        "Mumbai",
        "Gateway City",
        "Bombay",
        "Madras",
        "Colaba",
    }
    assert ["'Gateway City' is a name of both 'Chennai' and 'Mumbai'" in note for note in report.notes] == [
        True
    ]


def test_import_joins_alias_of_subject_without_qid(empty_workspace, import_text):
    import_text(LABELS, "labels.tsv")
    import_text("subject,class\nMadras,city\nMumbai,city\nBombay,city\n", "first.csv")
    import_text("subject,class\nChennai,city\n")
    assert list_names(empty_workspace) == ["Madras", "Mumbai"]


def test_import_joins_bundled_spelling_unless_file_lists_both_names(empty_workspace, import_text):
    import_text("subject,class\nCzech Republic,country\nhip hop,genre\nrap,genre\n", "first.csv")
    import_text("subject,class\nCzechia,country\n")
    assert list_names(empty_workspace) == ["Czech Republic", "hip hop", "rap"]


def test_import_keeps_subjects_that_share_only_article_apart(empty_workspace, import_text):
    import_text("subject,class,wikipedia\nCastor,hero,Dioscuri\nPollux,hero,Dioscuri\n")
    assert list_names(empty_workspace) == ["Castor", "Pollux"]


def test_import_after_curator_rename_does_not_restore_former_name(empty_workspace, import_text):
    import_text(table := "subject,class,country\nBombay,city,India\n")
    [subject] = empty_workspace.load_catalogue().subjects
    empty_workspace.replace(subject, replace(subject, name="Mumbai"))
    for content in (table, table + "Pune,city,India\n"):
        assert import_text(content).tables.dropped == []
    assert list_names(empty_workspace) == ["Mumbai", "Pune"]


def test_import_new_version_renames_subject_with_same_qid(empty_workspace, import_text):
    import_text("subject,class,qid,country\nMumbay,city,Q1156,India\n")
    empty_workspace.resolve(Filter(subject="Mumbay"), Choice.from_source("table:survey"))
    report = import_text("subject,class,qid,country\nMumbai,city,Q1156,India\n")
    assert [(fact.subject, fact.status) for fact in empty_workspace.facts()] == [("Mumbai", "decided")]
    assert report.tables.dropped == []
