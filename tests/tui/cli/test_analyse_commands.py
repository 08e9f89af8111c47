"""`mioe analyse` and `mioe results`, on a simulated study."""

import json

import pytest
from typer.testing import CliRunner

from mioe_engine.presentation.study_tables import STUDY_ANALYSES
from mioe_engine.presentation.table_spec import format_interval
from mioe_ontologies.errors import InputError
from mioe_tui.cli.main import app
from mioe_tui.cli.output import console


@pytest.fixture
def run_mioe(varied_study, monkeypatch):
    monkeypatch.setattr(console.stdout, "_width", 80)

    def run_command(command):
        arguments = ["-w", str(varied_study.path.parents[1]), *command.split()]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run_command


def normalize_whitespace(text):
    return " ".join(text.split())


def format_scores(row):
    interval = format_interval(row["disentangle_low"], row["disentangle_high"])
    return f"{row['cause']:.3f} {row['iso']:.3f} {row['disentangle']:.3f} {interval}"


def test_results_averages_seeds_unless_each_seed_is_set(run_mioe):
    mean_rows = json.loads(run_mioe("results --method das --json"))
    seed_rows = json.loads(run_mioe("results --method das --json --each-seed"))
    assert [row["seeds"] for row in mean_rows] == [[42, 43, 44]] * 4
    assert [row["seeds"] for row in seed_rows[:6:2]] == [[42], [43], [44]]
    assert f"das * 12 16 3 {format_scores(mean_rows[2])}" in normalize_whitespace(
        run_mioe("results --method das")
    )


def test_results_on_wide_terminal_shows_settings_side_by_side(run_mioe, monkeypatch):
    monkeypatch.setattr(console.stdout, "_width", 100)
    entity_row, context_row = json.loads(run_mioe("results --method das --layers 12 --json"))
    expected = f"das * 12 16 3 {format_scores(entity_row)} {format_scores(context_row)}"
    assert expected in normalize_whitespace(run_mioe("results --method das"))


def test_results_chosen_flag_keeps_only_selected_trials(run_mioe):
    rows = json.loads(run_mioe("results --method das --chosen --setting both --json"))
    assert [(row["layers"], row["setting"]) for row in rows] == [([12], "both")]


def test_results_by_pair_lists_lowest_score_first(run_mioe):
    command = "results --by pair --method das --layers 12 --setting entity --classes c1"
    rows = json.loads(run_mioe(f"{command} --json"))
    assert len({(row["base_class"], row["source_class"]) for row in rows}) == len(rows) == 10
    lowest_row = min(rows, key=lambda row: row["disentangle"])
    first_line = next(line for line in run_mioe(command).splitlines() if line.startswith("c"))
    assert first_line.split()[:2] == [lowest_row["base_class"], lowest_row["source_class"]]
    assert f"{lowest_row['disentangle']:.3f}" in first_line


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        ("best --by cause --method das", "reselected_low"),
        ("layers --method das --validation", "cause"),
        ("plane", "iso_high"),
        ("windows", "disentangle_low"),
        ("paper --method mdas_means", "reselected_high"),
        ("controls", "against_disentangle"),
        ("difference --between das,means", "iso"),
        ("roles --method das", "source_low"),
        ("ranks --with varied --method das", "spearman"),
        ("reciprocal --method das", "noise_mean"),
        ("pairs --minimum 3 --method das", "backward"),
        ("names --method das", "cause"),
        ("values --method full --layers 8", "iso_low"),
        ("attributes --method das --setting context", "iso"),
    ],
)
def test_analyse_table_shows_json_values_untruncated_in_80_columns(run_mioe, arguments, key):
    rows, output = json.loads(run_mioe(f"analyse {arguments} --json")), run_mioe(f"analyse {arguments}")
    assert f"{abs(rows[-1][key]):.3f}".lstrip("0") in output
    assert "…" not in output
    assert max(map(len, output.splitlines())) <= 80


def test_analyse_on_narrow_terminal_splits_table_without_wrapping_numbers(run_mioe, monkeypatch):
    monkeypatch.setattr(console.stdout, "_width", 45)
    row = json.loads(run_mioe("analyse paper --method das --json"))[0]
    output = run_mioe("analyse paper --method das")
    assert f"{row['cause']:+.3f}" in output
    assert format_interval(row["reselected_low"], row["reselected_high"], "signed") in output


def test_analyse_help_lists_every_registered_analysis(run_mioe):
    output = normalize_whitespace(run_mioe("analyse --help"))
    assert [name for name, spec in STUDY_ANALYSES.items() if f"{name} {spec.description}" not in output] == []


def test_analyse_reciprocal_defaults_to_selected_layer(run_mioe):
    def list_layers(flags):
        rows = json.loads(run_mioe(f"analyse reciprocal --method das --json {flags}"))
        return {row["layers"][0] for row in rows}

    assert (list_layers(""), list_layers("--layers 8")) == ({12}, {8})


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("reciprocal --minimum 50", "No two classes have 50 Cause and 50 Iso examples each way"),
        ("windows --method das", "no window with a single layer of the same total rank"),
        ("published", "scores only for"),
    ],
)
def test_analyse_without_values_prints_reason(run_mioe, arguments, expected):
    assert expected in normalize_whitespace(run_mioe(f"analyse {arguments}"))


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("analyse bets", "no analysis 'bets'.* The analyses are best"),
        ("analyse best --validation", "`best` does not take --validation"),
        ("analyse difference --between das", "--between needs 2 .*'das'"),
        ("analyse difference --between das,mdsa", "'mdsa'.* Did you mean 'mdas'"),
        ("analyse plane --setting both", "no rows for --setting both"),
        ("results --by class --setting both", "--setting both .* --by"),
        ("results --by pair --accuracy", "--accuracy .* --by pair"),
        ("analyse confusions --setting entity", "`confusions` does not take --setting"),
    ],
)
def test_invalid_arguments_raise_input_error(run_mioe, command, pattern):
    with pytest.raises(InputError, match=pattern):
        run_mioe(command)
