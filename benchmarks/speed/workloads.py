"""Prompts and pairs for the benchmarks."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from mioe_engine import Study
from mioe_engine.core.iteration import group_by
from mioe_engine.core.types import KINDS, Pair, Prompt
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.dataset_sampling import DatasetSample, sample_dataset
from mioe_engine.data.pair_sampling import PairSampler
from mioe_engine.data.tokenization import encode_continuation, encode_prompts
from mioe_engine.engines.factory import create_engine
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import generate_answers
from mioe_engine.models.loading import LanguageModel
from mioe_ontologies.dataset import DatasetClass

from .models import MODEL_SHAPES

AXIOM = "instance_of"
CATALOGUE = "catalogue"
ALL_PROMPT_SETS = "few-shot,bare,catalogue"
TEMPLATES = {
    "few-shot": [
        "Jupiter is a planet. Hamlet is a play. Monopoly is a game. Sahara is a desert. {subject} is known as",
        "The word Mars names a planet. The word Macbeth names a play. Likewise, the word {subject} names one single",
        "Venus, the famous planet; Othello, the famous play; Scrabble, the famous game; {subject}, the famous",
        "Q: Neptune is what? A: planet. Q: Scrabble is what? A: game. {subject} is what?",
    ],
    # The few-shot templates without their examples.
    "bare": [
        "{subject} is known as",
        "The word {subject} names one single",
        "{subject}, the famous",
        "{subject} is what?",
    ],
}
SUBJECTS = {
    "city": "Oslo, Lima, Cairo, Madrid, Nairobi, Buenos Aires, Osaka, Toronto",
    "country": "Peru, Kenya, Norway, Japan, New Zealand, Egypt, Canada, Poland",
    "river": "Danube, Nile, Rhine, Ganges, Yangtze, Volga, Thames, Mekong",
    "company": "Nokia, Toyota, Siemens, Boeing, Samsung, Adidas, Intel, Airbus",
}

_MAX_PROMPTS_PER_SUBJECT = {"cause": 4, "iso": 4, None: 2}


@dataclass(frozen=True)
class Workload:
    model: LanguageModel
    prompts: list[Prompt]
    classes: ClassIndex

    def assume_correct_answers(self) -> Workload:
        """Return a copy in which each prompt's output is its first accepted answer."""
        encode_answer = cache(lambda answer: encode_continuation(self.model.tokenizer, "is", answer))

        def add_answer(prompt: Prompt) -> Prompt:
            tokens = encode_answer(answer := " " + prompt.answers[0])
            return replace(
                prompt, output=answer, answer=answer, output_tokens=tokens, answer_length=len(tokens)
            )

        return replace(
            self, prompts=[add_answer(prompt) if prompt.kind else prompt for prompt in self.prompts]
        )

    def run_filter(self) -> Workload:
        """Return a copy with the model's outputs. For random weights, assume correct answers instead."""
        if self.model.info.name in MODEL_SHAPES:
            return self.assume_correct_answers()
        decoder = Decoder(create_engine(Study(), self.model, [0]), Study().max_answer_tokens)
        answered_prompts = generate_answers(
            decoder, [prompt for prompt in self.prompts if prompt.kind], self.classes
        )
        return replace(
            self, prompts=answered_prompts + [prompt for prompt in self.prompts if not prompt.kind]
        )

    def create_sampler(self) -> PairSampler:
        return PairSampler(self.prompts, self.classes, self.model.tokenizer, seed=0)

    def sample_batches(self, batch_count: int, batch_size: int) -> list[list[Pair]]:
        """Sample training pairs. Cause and Iso pairs are equally likely if there are attribute prompts."""
        sampler, pair_count = self.create_sampler(), batch_count * batch_size
        pairs = [pair for kind in KINDS for pair in sampler.sample_pairs("train", kind, pair_count)]
        return split_batches(random.Random(0).sample(pairs, pair_count), batch_size)


@contextmanager
def resolve_dataset(dataset: Path | None) -> Iterator[Path]:
    """Yield `dataset`, or a temporary export of the bundled catalogue if it is None."""
    if dataset:
        yield dataset
        return
    from mioe_curation import Workspace

    with TemporaryDirectory() as temporary_directory:
        yield Workspace.create(temporary_directory).freeze(axioms=[AXIOM])


@cache
def load_sample(dataset: Path | None, preset: str = "quick") -> DatasetSample:
    with resolve_dataset(dataset) as dataset_directory:
        return sample_dataset(dataset_directory, Study(preset=preset, axiom=AXIOM))


def build_workload(model: LanguageModel, rows: list[dict], classes: list[DatasetClass]) -> Workload:
    return Workload(model, encode_prompts(model.tokenizer, rows), ClassIndex(classes, AXIOM))


def build_template_workload(model: LanguageModel, prompt_set: str) -> Workload:
    """Build class prompts with one-token answers from `TEMPLATES[prompt_set]`."""
    rows = [
        {"axiom": AXIOM, "split": "train", "relation": AXIOM, "template": template}
        | {"subject": subject, "classes": [label], "answers": [label]}
        | {"prompt": template.replace("{subject}", subject), "span": [start, start + len(subject)]}
        for template in TEMPLATES[prompt_set]
        for start in [template.index("{subject}")]
        for label, subjects in SUBJECTS.items()
        for subject in subjects.split(", ")
    ]
    return build_workload(
        model, rows, [DatasetClass(axiom=AXIOM, name=label, labels=[label]) for label in SUBJECTS]
    )


def build_pair_workload(
    model: LanguageModel, prompt_set: str, dataset: Path | None, subject_count: int = 32
) -> Workload:
    """Build prompts with outputs. For `CATALOGUE`, sample a few of each kind for `subject_count` random subjects."""
    if prompt_set != CATALOGUE:
        return build_template_workload(model, prompt_set).assume_correct_answers()
    sample, rng = load_sample(dataset), random.Random(0)
    rows_by_subject = group_by(
        (row for row in sample.rows[AXIOM] if row["split"] == "train"), lambda row: row["subject"]
    )
    row_groups = rng.sample(list(rows_by_subject.values()), min(subject_count, len(rows_by_subject)))
    workload = build_workload(model, list(chain(*row_groups)), sample.classes)
    prompt_groups = group_by(workload.prompts, lambda prompt: (prompt.subject, prompt.kind))
    sampled_prompts = [
        prompt
        for (_, kind), group in prompt_groups.items()
        for prompt in rng.sample(group, len(group))[: _MAX_PROMPTS_PER_SUBJECT[kind]]
    ]
    return replace(workload, prompts=sampled_prompts).run_filter()


def build_filter_workload(
    model: LanguageModel, prompt_set: str, dataset: Path | None, prompt_count: int
) -> Workload:
    """Build prompts without outputs. For `CATALOGUE`, group by class and template, to share prefixes as in a study."""
    if prompt_set != CATALOGUE:
        workload = build_template_workload(model, prompt_set)
        return replace(workload, prompts=workload.prompts[:prompt_count])
    sample = load_sample(dataset)
    rows = (row for row in sample.rows[AXIOM] if row["relation"] != "context")
    row_groups = list(group_by(rows, lambda row: (row["classes"][0], row["template"])).values())
    random.Random(0).shuffle(row_groups)
    return build_workload(model, list(islice(chain(*row_groups), prompt_count)), sample.classes)


def split_batches(items: Sequence, batch_size: int) -> list:
    return [items[start : start + batch_size] for start in range(0, len(items), batch_size)]


def select_evenly_spaced(items: Sequence, count: int) -> list:
    """Divide `items` into `count` equal intervals, and return the middle item of each."""
    count = min(count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def format_token_counts(pairs: Sequence[Pair]) -> str:
    return (
        f"Mean tokens: {fmean(len(pair.base.tokens) for pair in pairs):.1f} per prompt, "
        f"{fmean(len(pair.base.tokens) - pair.base.site for pair in pairs):.1f} from the site onward, "
        f"{fmean(len(pair.target) for pair in pairs):.1f} per answer"
    )
