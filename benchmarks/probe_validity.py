"""Measure how often the clean runs of a model prefer the true answer of each entailment probe.

python benchmarks/probe_validity.py [--model NAME] [--split entity_val] [--pairs 150] [--dataset DIR]

Pairs are drawn uniformly over the classes that can be paired, with no behavioral filter. `coverage` is the fraction
of pairs that have a probe of the kind, `valid` the fraction of those probes that are valid, and `valid_pairs` the
fraction of all pairs that have a valid one.
"""

import argparse
import random
import tempfile
from pathlib import Path

from mioe_curation import Workspace
from mioe_engine import Study
from mioe_engine.core.iteration import group_by
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.entailment_questions import Question, QuestionBuilder
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.engines.factory import create_engine
from mioe_engine.inference.probe_scoring import add_clean_log_odds
from mioe_engine.models.description import describe_model
from mioe_engine.models.loading import load_model
from mioe_ontologies.dataset import AXIOMS, CONTEXT, SPLITS, read_manifest, read_split


def sample_questions(prompts, classes, tokenizer, pair_count):
    builder, rng = QuestionBuilder(prompts, classes, tokenizer, chat=False), random.Random(0)
    class_index, groups = (
        ClassIndex(classes, prompts[0].axiom),
        group_by(prompts, lambda prompt: prompt.classes),
    )
    class_pairs = [
        (base, source) for base in groups for source in groups if class_index.can_pair(base, source)
    ]
    for index, class_pair in enumerate(rng.choices(class_pairs, k=pair_count)):
        base, source = (builder.get_neutral_prompt(rng.choice(groups[names])) for names in class_pair)
        for probe in builder.generator.list_probes(*class_pair):
            yield Question(probe, base, source, source, index)


def print_rows(axiom, questions, pair_count):
    groups = group_by(questions, lambda question: question.probe.kind) | group_by(
        (question for question in questions if question.probe.kind == "superclass"),
        lambda question: f"superclass, depth {question.probe.depth}",
    )
    for name, group in sorted(groups.items()):
        valid = [question for question in group if question.is_valid]
        coverage, valid_pairs = (len({item.pair for item in items}) / pair_count for items in (group, valid))
        print(
            f"{axiom}\t{name}\t{coverage:.2f}\t{len(valid) / len(group):.2f}\t{valid_pairs:.2f}", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M")
    parser.add_argument("--split", choices=SPLITS, default="entity_val")
    parser.add_argument("--pairs", type=int, default=150, help="The number of pairs of each axiom.")
    parser.add_argument("--dataset", type=Path, help="Default: the export of a new workspace.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        dataset = arguments.dataset or Path(temporary_directory, "dataset")
        if not arguments.dataset:
            Workspace.create(Path(temporary_directory, "workspace")).export(dataset)
        classes, table = read_manifest(dataset).classes, read_split(dataset, arguments.split)
    rows = [row | {"split": arguments.split} for row in table.to_pylist() if row["relation"] == CONTEXT]
    study = Study(model=arguments.model)
    model = load_model(describe_model(study))
    engine = create_engine(study, model, [0])
    print("axiom\tprobe\tcoverage\tvalid\tvalid_pairs")
    for axiom in AXIOMS:
        if prompts := encode_prompts(model.tokenizer, [row for row in rows if row["axiom"] == axiom], False):
            questions = list(sample_questions(prompts, classes, model.tokenizer, arguments.pairs))
            print_rows(axiom, add_clean_log_odds(engine, questions), arguments.pairs)


if __name__ == "__main__":
    main()
