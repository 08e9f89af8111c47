import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_curation.sources.tables.reader import read_tables
from mioe_ontologies.errors import InputError
from support.fuzzing import build_fuzz_settings
from support.tables import get_value_texts, read_table_facts

WINDS = "subject,class,country\nBora,wind,Croatia\n"


@pytest.mark.parametrize(
    "second_table",
    [
        "\nsubject,class,maker\nLeica,camera,Leitz\n",
        "subject,class,maker\nLeica,camera,Leitz\n",
        ",,\nCameras,,\nMaker,Name,Type\nLeitz,Leica,camera\n",
        "\nsubject,class,attribute,value\nLeica,camera,maker,Leitz\n",
    ],
)
def test_second_header_starts_new_table(write_file, second_table):
    values = get_value_texts(read_table_facts(write_file("t.csv", WINDS + second_table)))
    assert {(*key[:2], key[2].lower()): texts for key, texts in values.items()} == {
        ("wind", "Bora", "country"): ["Croatia"],
        ("camera", "Leica", "maker"): ["Leitz"],
    }


@pytest.mark.parametrize(
    "content",
    [
        WINDS + "\nmodel,class,maker\nLeica,camera,Leitz\n",
        WINDS + "\nriver,length\nRhine,1233\n",
        "subject,class,country,,name,type\nBora,wind,Croatia,,Leica,camera\n",
    ],
)
def test_unreadable_second_table_raises_input_error(write_file, content):
    with pytest.raises(InputError, match=r"t\.csv, line \d: a second table"):
        read_table_facts(write_file("t.csv", content))


def test_data_row_with_column_name_is_not_header(write_file):
    path = write_file("t.csv", "subject,field\nIris,title\nName,single\n\nSlide,name\nBroadway,type\n")
    subjects = read_table_facts(path, class_name="song").subjects
    assert [subject.name for subject in subjects] == ["Iris", "Name", "Slide", "Broadway"]


def test_odd_cell_below_empty_row_is_not_header(write_file):
    path = write_file("t.csv", "name,length\nRhine,1233\n\nNile,disputed\nPo,652\n")
    assert len(read_table_facts(path, class_name="river").subjects) == 3


def test_rows_above_headers_are_reported(write_file):
    content = "river,length\nRhine,1233\n\nname,country\nBora,Croatia\n\nMore winds\nname,speed\nLoo,40\n"
    catalogue = read_table_facts(write_file("t.csv", content), notes=(notes := []), class_name="wind")
    assert [subject.name for subject in catalogue.subjects] == ["Bora", "Loo"]
    assert [note.partition("t.csv, ")[2] for note in notes] == [
        "line 1: skipped 3 rows, up to line 7, above a header: river, length"
    ]


def read_first_cell(directory, cell, file_encoding, encoding=None):
    (path := directory / "encoded.csv").write_bytes(f'subject;class\r\n"{cell}";c\r\n'.encode(file_encoding))
    [table] = read_tables(path, lambda keys: "class" in keys, encoding)
    return table.rows[0][1][0]


@pytest.mark.parametrize("cell", ["é", "Ærø", "L’Haÿ-les-Roses", "5 € – 7 €", "Škoda", "São João", "µ°±½"])
def test_cp1252_is_read_without_option(tmp_path, cell):
    assert read_first_cell(tmp_path, cell, "cp1252") == cell


@pytest.mark.parametrize(
    "content", ["Москва;город\nКиев;город".encode("cp1251"), "Zürich;São Tomé\nMalmö;".encode() + b"\xe9"]
)
def test_text_that_is_implausible_as_cp1252_raises_input_error(write_file, content):
    with pytest.raises(InputError, match=r"t\.csv is not UTF-8 .*--encoding"):
        read_table_facts(write_file("t.csv", b"subject;class\n" + content))


def test_encoding_option_overrides_detection(tmp_path):
    assert read_first_cell(tmp_path, "Győr", "cp1250", "cp1250") == "Győr"


@build_fuzz_settings(100)
@given(
    st.text("aZ1éÃÂ©§±×÷¤½€√∞█ßЖλ中あ😀", min_size=1, max_size=60),
    st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16", "utf-16-le"]),
)
def test_unicode_encoding_is_never_misread(tmp_path_factory, cell, encoding):
    assert read_first_cell(tmp_path_factory.getbasetemp(), cell, encoding) == cell
