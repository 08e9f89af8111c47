"""Entailment through the whole pipeline, on models whose consequences are computed from the class or stored apart."""

import json
import shutil

import pytest
from matplotlib.figure import Figure as Canvas
from typer.testing import CliRunner

from mioe_engine import load_study, open_study, run_study
from mioe_engine.core.iteration import group_by
from mioe_engine.report.study.context import StudyContext
from mioe_engine.report.study.entailment import build_entailment_blocks
from mioe_ontologies.errors import ConfigError, InputError
from mioe_tui.cli.main import app
from support.paths import SAMPLES_DIRECTORY
from support.resume_helpers import run_until_interrupted
from support.synthetic_model import CLASSES, CONSEQUENCES, SUBJECTS

CONSEQUENCE_PROBES = ("consequences", "superclass", "disjoint", "domain")


def get_rates(rows, method="mdas", control=None):
    return {row["probe"]: row["rate"] for row in rows if (row["method"], row["control"]) == (method, control)}


def modify_study(study, **changes):
    return load_study(**study.model_dump(exclude_unset=True) | changes)


@pytest.mark.parametrize(("variant", "min_rate", "max_rate"), [("computed", 0.9, 1), ("stored", 0, 0.15)])
def test_entailment_separates_models_with_equal_cause(entailment_studies, variant, min_rate, max_rate):
    _, results = entailment_studies[variant]
    rows = results.entailment()
    assert all(row["cause"] >= 0.95 for row in results.summary() if row["method"] == "mdas")
    mdas, none, full = (get_rates(rows, method) for method in ("mdas", "none", "full"))
    assert all(min_rate <= mdas[probe] <= max_rate for probe in CONSEQUENCE_PROBES), mdas
    assert min(mdas[probe] for probe in ("class", "attribute", "joint", "shared_superclass")) >= 0.9
    for probe in ("class", *CONSEQUENCE_PROBES):
        assert (none[probe], full[probe]) == (0, 1)
    assert (none["attribute"], full["attribute"], none["joint"], full["joint"]) == (1, 0, 0, 0)
    assert all(row["valid_pairs"] == row["pairs"] for row in rows if row["probe"] == "consequences")


def test_examples_and_breakdowns_follow_the_ontology(entailment_studies):
    _, results = entailment_studies["computed"]
    trials = results.find_trials(method="mdas")
    training_subjects = {prompt.subject for prompt in results.prompts if prompt.split == "train"}
    examples = results.entailment_examples(trials=trials)
    for example in examples:
        assert training_subjects.isdisjoint([example["base_subject"], example["source_subject"]])
        (_, base_color), (source_class, _) = (
            SUBJECTS[example["base_subject"]],
            SUBJECTS[example["source_subject"]],
        )
        if example["probe"] == "superclass":
            assert example["source_answer"].endswith(CONSEQUENCES[source_class][example["depth"] - 1])
        if example["probe"] == "attribute":
            assert example["base_answer"] == f" {base_color}" != example["source_answer"]
    rows = results.entailment_by_depth(trials=trials)
    assert [row["depth"] for row in rows] == [1, 2]
    for row in rows:
        matches = [
            example
            for example in examples
            if (example["probe"], example["depth"]) == ("superclass", row["depth"])
        ]
        assert row["valid_pairs"] == len(matches) > 0
    rows = results.entailment_by_class(trials=trials)
    assert [row["class"] for row in rows] == 2 * sorted(CLASSES)
    for row in rows:
        subjects = [example[f"{row['role']}_subject"] for example in examples if example["probe"] == "class"]
        assert row["class_valid_pairs"] == sum(SUBJECTS[subject][0] == row["class"] for subject in subjects)
    # Four equally distant class vectors, centered, have a cosine of -1/3.
    assert [example["similarity"] for example in examples] == pytest.approx([-1 / 3] * len(examples), abs=0.2)
    assert all("at least 5 classes" in row["note"] for row in results.entailment_by_distance())


def test_controls_are_scored_on_their_own_terms(entailment_studies, tmp_path):
    study, _ = entailment_studies["computed"]
    controls = "name_swap,permuted_labels,held_out_classes,random_model,placebo,label_embedding"
    changes = {
        "method": "oblique",
        "oblique_l2": 0,
        "oblique_learning_rate": 0.1,
        "steps": 20,
        "train_pairs": 64,
    }
    changes |= {"controls": controls, "validation_pairs": 0, "test_pairs": 16}
    results = run_study(modify_study(study, **changes), tmp_path)
    assert not results.failures
    rows = results.entailment()
    assert all(row["valid_pairs"] for row in rows if row["probe"] == "consequences")
    name_swap = get_rates(rows, "name_swap")
    assert (name_swap["consequences"], name_swap["attribute"]) == (1, 0)
    # The patch writes another class than the source's, and this model computes that class's consequences.
    assert get_rates(rows, "oblique", "permuted_labels")["consequences"] >= 0.8
    assert (
        get_rates(rows, "oblique", "placebo")["consequences"]
        <= 0.7
        < get_rates(rows, "oblique")["consequences"]
    )
    examples = group_by(results.entailment_examples(), lambda example: example["control"])
    for example in examples["permuted_labels"]:
        assert (example["reference_classes"] == example["source_classes"]) == (
            example["probe"] == "attribute"
        )
    (held_out_trial,) = [trial for trial in results.trials if trial.control == "held_out_classes"]
    held_out_classes = {tuple(row["source_classes"]) for row in results.examples(trials=[held_out_trial])}
    assert {tuple(example["source_classes"]) for example in examples["held_out_classes"]} == held_out_classes
    assert {example["prior"] for example in examples["random_model"]}.isdisjoint(
        example["prior"] for example in examples[None]
    )


def test_adding_entailment_retrains_nothing_and_resumes(entailment_studies, tmp_path):
    study, expected = entailment_studies["computed"]
    shutil.copytree(expected.path, tmp_path / expected.id, ignore=shutil.ignore_patterns("entailment"))
    assert run_study(modify_study(study, entailment=False), tmp_path).entailment() == []

    run_until_interrupted(study, tmp_path, lambda event: (event.stage, event.done) == ("entailment", 1))
    notes = {row["note"] for row in open_study(tmp_path / expected.id).entailment()}
    assert None in notes
    assert any("resume" in note for note in notes if note)

    events = []
    actual = run_study(study, tmp_path, events.append)
    assert [(event.stage, event.total) for event in events if not event.stage.startswith("load")] == [
        ("entailment", 2)
    ] * 3
    for key in ("rate", "recovered", "valid_pairs"):
        actual_values, expected_values = (
            [row[key] for row in results.entailment()] for results in (actual, expected)
        )
        assert actual_values == pytest.approx(expected_values, abs=1e-4)
    events.clear()
    run_study(study, tmp_path, events.append)
    assert events == []

    (actual.path / "entailment" / "plan.json").write_text("[")
    with pytest.raises(InputError, match=r"plan\.json is damaged"):
        actual.entailment()


def test_only_selected_trials_get_test_questions(entailment_studies, tmp_path):
    study, _ = entailment_studies["computed"]
    model_directory = shutil.copytree(study.model, tmp_path / "model")
    (model_directory / "chat_template.jinja").write_text("Well{{ messages[-1].content }}")
    changes = {"model": str(model_directory), "chat": True, "method": "means", "controls": False}
    changes |= {
        "layers": "0,1",
        "position": "subject,last",
        "entailment_pairs": 5,
        "entailment_validation_pairs": 3,
    }
    events = []
    results = run_study(modify_study(study, **changes), tmp_path, events.append)

    def list_scored(part):
        return [
            (row["position"], row["layers"], row["pairs"], row["rate"] > 0)
            for row in results.entailment(part)
            if row["probe"] == "class"
        ]

    assert list_scored("test") == [("subject", [0], 5, True)]
    # No later block reads the subject's output of the last one.
    assert list_scored("val") == [("subject", [0], 3, True), ("subject", [1], 3, False)]
    assert all(example["base_prompt"].startswith("Well") for example in results.entailment_examples())
    assert sum("position last" in event.note for event in events) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"target": "colour"}, "patches an attribute"), ({"position": "last"}, "end of a question")],
)
def test_entailment_rejects_settings_without_a_patched_class(settings, message):
    with pytest.raises(ConfigError, match=message):
        load_study(entailment=True, **settings)


def test_analyse_prints_each_breakdown(entailment_studies):
    _, results = entailment_studies["stored"]

    def run_analyse(*arguments, study=results.path):
        result = CliRunner().invoke(
            app, ["-w", str(results.path.parent.parent), "analyse", "entailment", str(study), *arguments]
        )
        return " ".join(result.output.split()) + str(result.exception or "")

    assert json.loads(run_analyse("--json")) == results.entailment()
    assert "domain (takes the properties of the source's class) Method Layers" in run_analyse()
    for breakdown, text in {
        "depth": "Depth",
        "class": "as source",
        "distance": "at least 5",
        "example": "wingspan",
    }.items():
        assert text in run_analyse("--by", breakdown)
    assert "Use one of probe, depth" in run_analyse("--by", "cause")
    assert "was not run" in run_analyse("--json", study=SAMPLES_DIRECTORY / "study-2")


def test_report_section_has_figure_or_says_not_run(entailment_studies):
    blocks = list(build_entailment_blocks(StudyContext(entailment_studies["stored"][1])))
    by_name = {block.name: block for block in blocks if hasattr(block, "name")}
    assert by_name.keys() >= {
        "entailment",
        "entailment-by-depth",
        "entailment-by-class",
        "entailment-examples",
    }
    assert [row["domain_rate"] for row in by_name["entailment-rates"].rows] == pytest.approx(
        [0, 0, 1], abs=0.15
    )
    canvas = Canvas()
    by_name["entailment-instance_of"].draw(canvas)
    (panel,) = [axes for axes in canvas.axes if axes.get_title() == "Domain"]
    assert list(panel.collections[-1].get_offsets()[:, 0]) == pytest.approx([0, 0, 1], abs=0.15)
    (notice,) = build_entailment_blocks(StudyContext(open_study(SAMPLES_DIRECTORY / "study-2")))
    assert "was not run" in notice.text
