from types import SimpleNamespace

from mioe_engine import Results
from mioe_engine.core.types import Prompt
from mioe_ontologies.dataset import DatasetClass

LABELS = {"river": ["river"], "lake": ["lake", "loch"], "film": ["film"], "film award": ["film award"]}


def build_prompt(subject, class_name, output, is_correct=False, relation="instance_of"):
    return Prompt(
        *(
            "instance_of",
            "train",
            subject,
            (class_name,),
            relation,
            "",
            "",
            (0, 0),
            (class_name,),
            (0,),
            0,
            (0, 0),
        ),
        output=output,
        answer_length=int(is_correct),
    )


def list_confusion_tuples(*prompts):
    classes = [DatasetClass(axiom="instance_of", name=name, labels=labels) for name, labels in LABELS.items()]
    rows = Results.confusions(SimpleNamespace(prompts=prompts, record=SimpleNamespace(classes=classes)))
    return [
        (row["class"], row["answer"], row["answer_classes"], row["share"], row["subjects"]) for row in rows
    ]


def test_confusions_list_labels_of_other_classes_first():
    assert list_confusion_tuples(
        build_prompt("Nile", "river", " river", is_correct=True),
        build_prompt("Nile", "river", " a Lake"),
        build_prompt("Po", "river", " lake."),
        build_prompt("Po", "river", " lakeside"),
        build_prompt("Po", "river", " lake", relation="source"),
        build_prompt("Ness", "lake", " monster"),
    ) == [
        ("river", "lake", ["lake"], 0.5, ["Nile", "Po"]),
        ("lake", "monster", [], 1, ["Ness"]),
        ("river", "lakeside", [], 0.25, ["Po"]),
    ]


def test_confusions_match_truncated_answer_to_all_label_prefixes():
    assert list_confusion_tuples(
        build_prompt("Po", "river", " film"), build_prompt("Up", "film", " film award")
    ) == [
        ("film", "film award", ["film award"], 1, ["Up"]),
        ("river", "film", ["film", "film award"], 1, ["Po"]),
    ]
