"""Count the catalogue's classes that pass the behavioral filter.

python benchmarks/catalogue_filter.py [--model NAME] [--classes a,b] [--cache FILE]

A class passes if five of its subjects each have a correctly answered target prompt and attribute prompt.
Filtering every prompt takes hours on a CPU, so each class is tested on a seeded sample, until it passes.
A class that passes on a sample also passes on all prompts, so the count is a lower bound.
"""

import argparse
import hashlib
import json
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from mioe_curation import Workspace
from mioe_engine import Study
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.dataset_sampling import sample_dataset
from mioe_engine.data.tokenization import encode_prompts
from mioe_engine.engines.factory import create_engine
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import generate_answers
from mioe_engine.models.description import describe_model
from mioe_engine.models.loading import load_model
from mioe_ontologies.dataset import CONTEXT

MIN_PASSING_SUBJECTS = 5


@dataclass
class Candidate:
    """A subject and its untested dataset rows. It passes after one hit in each list."""

    target_rows: list = field(default_factory=list)
    attribute_rows: list = field(default_factory=list)
    hit_count: int = 0
    miss_count: int = 0

    @property
    def pending_rows(self):
        return (self.target_rows, self.attribute_rows, [])[self.hit_count]


def group_candidates_by_class(rows, seed):
    def hash_text(text):
        return hashlib.sha256(f"{seed} {text}".encode()).digest()

    candidates = defaultdict(lambda: defaultdict(Candidate))
    for row in sorted(rows, key=lambda row: (hash_text(row["template"]), hash_text(row["subject"]))):
        candidate = candidates[row["classes"][0]][row["subject"]]
        if row["relation"] != CONTEXT:
            (candidate.target_rows if row["relation"] == row["axiom"] else candidate.attribute_rows).append(
                row
            )
    return {class_name: list(subjects.values()) for class_name, subjects in sorted(candidates.items())}


def count_passing(candidates):
    return sum(candidate.hit_count == 2 for candidate in candidates)


def select_next_candidates(candidates, max_prompts):
    """Return as many of `candidates` as the class still needs, preferring those with hits and with few misses."""
    if sum(candidate.hit_count + candidate.miss_count for candidate in candidates) >= max_prompts:
        return []
    pending_candidates = sorted(
        (candidate for candidate in candidates if candidate.pending_rows),
        key=lambda candidate: candidate.miss_count - 4 * candidate.hit_count,
    )
    return pending_candidates[: MIN_PASSING_SUBJECTS - count_passing(candidates)]


class CachedFilter:
    """The engine's filter. If `cache_path` is set, results are stored there so that a run can resume."""

    def __init__(self, study, cache_path):
        self.model = load_model(describe_model(study))
        self.decoder = Decoder(create_engine(study, self.model, [0]), study.max_answer_tokens)
        self.model_name, self.cache_path = study.model, cache_path
        self.results = json.loads(cache_path.read_text()) if cache_path and cache_path.exists() else {}

    def build_cache_key(self, row):
        return json.dumps([self.model_name, row["prompt"], row["answers"]])

    def evaluate_rows(self, rows, class_index):
        """Return `[is_correct, output]` for each of `rows`."""
        if uncached_rows := [row for row in rows if self.build_cache_key(row) not in self.results]:
            prompts = generate_answers(
                self.decoder, encode_prompts(self.model.tokenizer, uncached_rows), class_index
            )
            for row, prompt in zip(uncached_rows, prompts, strict=True):
                self.results[self.build_cache_key(row)] = [prompt.is_correct, prompt.output]
            if self.cache_path:
                self.cache_path.write_text(json.dumps(self.results))
        return [self.results[self.build_cache_key(row)] for row in rows]


def main(arguments):
    study = Study(
        model=arguments.model, classes=arguments.classes, max_subjects=None, max_templates=None, cache_gb=2
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        sample = sample_dataset(Workspace.create(Path(temporary_directory) / "workspace").freeze(), study)
    cached_filter = CachedFilter(study, arguments.cache)
    for axiom, axiom_rows in sample.rows.items():
        groups, class_index = (
            group_candidates_by_class(axiom_rows, arguments.seed),
            ClassIndex(sample.classes, axiom),
        )
        incorrect_outputs, prompt_count = defaultdict(Counter), 0
        while batch := [
            candidate
            for group in groups.values()
            for candidate in select_next_candidates(group, arguments.budget)
        ]:
            rows = [candidate.pending_rows.pop(0) for candidate in batch]
            prompt_count += len(rows)
            results = cached_filter.evaluate_rows(rows, class_index)
            for candidate, row, (is_correct, output) in zip(batch, rows, results, strict=True):
                candidate.hit_count += is_correct
                candidate.miss_count += not is_correct
                incorrect_outputs[row["classes"][0]][output.strip()] += not is_correct
        failed_groups = {
            name: group for name, group in groups.items() if count_passing(group) < MIN_PASSING_SUBJECTS
        }
        print(
            f"{axiom}: {len(groups) - len(failed_groups)} of {len(groups)} classes pass ({prompt_count:,} prompts)"
        )
        for name, group in failed_groups.items():
            target_hit_count = sum(candidate.hit_count > 0 for candidate in group)
            common_outputs = ", ".join(repr(output) for output, _ in incorrect_outputs[name].most_common(6))
            print(
                f"  {name}: {target_hit_count} subjects with a target hit, {count_passing(group)} passing. "
                f"Common misses: {common_outputs}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M")
    parser.add_argument("--classes", type=lambda text: text.split(","))
    parser.add_argument("--budget", type=int, default=100, help="maximum prompts per class")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a JSON file that caches filter results")
    main(parser.parse_args())
