"""Studies with known true scores: pairs from the real sampler, and hits drawn from a probit model."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from mioe_engine import Study, open_study
from mioe_engine.analysis.statistics.bootstrap import Term, bootstrap_statistics
from mioe_engine.analysis.statistics.design import Design
from mioe_engine.core.types import BOTH_SETTINGS, CONTROLS, KINDS, SETTINGS, ModelInfo, Prompt, Trial
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.data.pair_sampling import PairSampler
from mioe_engine.storage.study_store import StudyRecord, StudyStore, TrialRecord
from mioe_ontologies.dataset import SPLITS, DatasetClass

AXIOM = "instance_of"


@dataclass(frozen=True)
class StudySize:
    class_count: int
    held_out_count: int
    """Subjects per class in each Entity split. The Context splits share three times as many."""
    pair_count: int
    """Pairs per kind and split."""
    attribute_count: int = 6
    """Attributes per class. All but one are unique to the class, so Iso averages over many small groups."""
    target_families: tuple[int, int] = (3, 2)
    """The numbers of training and test families of the target. Validation has one."""
    attribute_families: tuple[int, int] = (3, 2)
    copy_count: int = 1
    """The number of templates in each attribute's first training family. Other families have one."""


DEFAULT_SIZE = StudySize(6, 4, 240, 2)


class _StubTokenizer:
    backend_tokenizer = Tokenizer(WordLevel({"text": 0}, unk_token="text"))

    def decode(self, tokens):
        return " label"


def build_dataset_classes(size):
    return [
        DatasetClass(axiom=AXIOM, name=f"c{index}", labels=[f"kind{index}x"])
        for index in range(size.class_count)
    ]


def _list_templates(size, split, relation_id):
    """Return the templates of a relation in `split`. The number after the subject identifies the family."""
    train_count, test_count = size.attribute_families if relation_id else size.target_families
    first_id = relation_id * (1 + max(sum(size.target_families), sum(size.attribute_families)))
    indices = {
        "context_val": [train_count],
        "context_test": range(train_count + 1, train_count + 1 + test_count),
    }
    return [
        f"{{subject}} {first_id + index}{'.' * copy}"
        for index in indices.get(split, range(train_count))
        for copy in range(size.copy_count if relation_id and not index else 1)
    ]


def _generate_prompts(size, splits, rng):
    """Generate prompts with accuracy 0.85 on targets and 0.5 on attributes. Every fourth name reveals its class."""
    prompts = []
    for split, (class_index, entry) in product(splits, enumerate(build_dataset_classes(size))):
        start, stop = {"entity_val": (0, 1), "entity_test": (1, 2)}.get(split, (2, 5))
        # A relation's ID determines its templates. All classes have the attribute "colour".
        attribute_ids = range(
            2 + class_index * size.attribute_count, 1 + (class_index + 1) * size.attribute_count
        )
        relation_ids = {AXIOM: 0, "colour": 1} | {
            f"a{attribute_id}": attribute_id for attribute_id in attribute_ids
        }
        templates = [
            (relation, template)
            for relation, relation_id in relation_ids.items()
            for template in _list_templates(size, split, relation_id)
        ]
        for index in range(start * size.held_out_count, stop * size.held_out_count):
            subject = f"Name {class_index}-{index}" + (f" {entry.labels[0]}" if index % 4 == 0 else "")
            for relation, template in templates:
                prompts.append(
                    Prompt(
                        axiom=AXIOM,
                        split=split,
                        subject=subject,
                        classes=(entry.name,),
                        relation=relation,
                        template=template,
                        text=template.format(subject=subject),
                        span=(0, len(subject)),
                        answers=tuple(entry.labels) if relation == AXIOM else (f"value {index % 3}",),
                        tokens=(0,),
                        site=0,
                        site_span=(0, 1),
                        answer_length=int(rng.random() < (0.85 if relation == AXIOM else 0.5)),
                    )
                )
    return prompts


def _sample_pairs(size, prompts, seed):
    sampler = PairSampler(prompts, ClassIndex(build_dataset_classes(size), AXIOM), _StubTokenizer(), seed)
    splits = dict.fromkeys(prompt.split for prompt in prompts)
    return [
        pair
        for split in splits
        for kind in KINDS
        for pair in sampler.sample_pairs(split, kind, size.pair_count)
    ]


@dataclass(frozen=True)
class ProbitModel:
    """A pair is a hit if a sum of normal random effects is above 0. The mean hit rate is `rate`."""

    rate: float
    seed_count: int = 1
    seed_sd: float = 0.0
    base_sd: float = 0.6
    source_sd: float = 0.6
    base_class_sd: float = 0.6
    source_class_sd: float = 0.5
    template_sd: float = 0.5
    """The templates of one family have correlation 0.7."""
    attribute_sd: float = 0.0

    @property
    def sampling_sd(self):
        """The standard deviation of all effects that a new study redraws. That of the pair's effect is 1."""
        return np.sqrt(1 + self.seed_sd**2 + self.base_sd**2 + self.source_sd**2 + self.template_sd**2)


@dataclass(frozen=True)
class PairSample:
    """One study's test pairs, with class and relation IDs that are common to all studies of its size."""

    design: Design
    base_class: np.ndarray
    source_class: np.ndarray
    relation: np.ndarray

    @classmethod
    def from_seed(cls, size, seed):
        prompts = _generate_prompts(size, ["entity_test", "context_test"], np.random.default_rng(seed))
        pairs = _sample_pairs(size, prompts, seed)
        relation_ids = {AXIOM: 0, "colour": 1}
        ids = [
            (
                pair.base.classes[0][1:],
                pair.source.classes[0][1:],
                relation_ids.get(pair.base.relation, pair.base.relation[1:]),
            )
            for pair in pairs
        ]
        return cls(Design.from_pairs(pairs), *np.array(ids, int).T)

    def select_base_class(self, class_id):
        mask = self.base_class == class_id
        return PairSample(*(values[mask] for values in vars(self).values()))

    def compute_reference_scores(self, rates):
        """Return the mean of the per-template means of `rates`, along its last axis."""
        scores = {}
        for setting_index, setting in enumerate(SETTINGS):
            for kind_index, kind in enumerate(KINDS):
                mask = (self.design.setting == setting_index) & (self.design.kind == kind_index)
                _, template, counts = np.unique(
                    self.design.template[mask], return_inverse=True, return_counts=True
                )
                scores[setting, kind] = rates[..., mask] @ (1 / counts[template]) / len(counts)
            scores[setting, "disentangle"] = (scores[setting, "cause"] + scores[setting, "iso"]) / 2
        return scores | {
            (BOTH_SETTINGS, name): (scores["entity", name] + scores["context", name]) / 2
            for _, name in scores
        }


def measure_coverage(samples, model, repeats, seed=0):
    """Return the fraction of intervals that contain the true score, or the true difference from a weaker method.

    A true score is the mean over new subjects, templates, pairs and seeds, for the same classes and attributes.
    """
    rng = np.random.default_rng(seed)

    def sample_effects(*shape):
        """Sample the effects of two methods, with correlation 0.6."""
        first, independent = rng.standard_normal((2, repeats, *shape), np.float32)
        return np.array([first, 0.6 * first + 0.8 * independent])

    id_count = 1 + max(max(sample.relation.max(), sample.source_class.max()) for sample in samples)
    base_class_effects, source_class_effects, relation_effects = (sample_effects(id_count) for _ in range(3))
    total_sd = np.sqrt(
        model.sampling_sd**2 + model.base_class_sd**2 + model.source_class_sd**2 + model.attribute_sd**2
    )
    intercept = total_sd * ndtri([model.rate, model.rate - 0.05])[:, None, None]

    def sum_fixed_effects(sample):
        class_effects = model.base_class_sd * base_class_effects[..., sample.base_class]
        class_effects += model.source_class_sd * source_class_effects[..., sample.source_class]
        return intercept + class_effects + model.attribute_sd * relation_effects[..., sample.relation]

    expected = [
        sample.compute_reference_scores(ndtr(sum_fixed_effects(sample) / model.sampling_sd))
        for sample in samples
    ]
    true_scores = {key: np.mean([scores[key] for scores in expected], axis=0) for key in expected[0]}
    is_covered = defaultdict(list)
    for sample in samples:
        design = sample.design
        base_effects, independent = (
            sample_effects(1 + max(design.base.max(), design.source.max())) for _ in range(2)
        )
        # Negatively correlated: a subject that is hard to overwrite as a base is effective as a source.
        source_effects = -0.3 * base_effects + np.sqrt(1 - 0.3**2) * independent
        template_effects = sum(
            np.sqrt(fraction) * sample_effects(1 + codes.max())[..., codes]
            for codes, fraction in ((design.family, 0.7), (design.template, 0.3))
        )
        latent_scores = (
            sum_fixed_effects(sample)
            + model.template_sd * template_effects
            + model.base_sd * base_effects[..., design.base]
            + model.source_sd * source_effects[..., design.source]
        )
        latent_scores = (latent_scores + np.sqrt(0.7) * sample_effects(len(design)))[:, :, None]
        noise = np.sqrt(0.3) * rng.standard_normal((2, repeats, model.seed_count, len(design)), np.float32)
        seed_effects = model.seed_sd * rng.standard_normal((2, repeats, model.seed_count, 1))
        hits = (latent_scores + noise + seed_effects > 0).astype(float)
        scores = [[Term("first", first_hits)] for first_hits in hits[0]]
        differences = [
            [Term("first", left), Term("second", right, -1)] for left, right in zip(*hits, strict=True)
        ]
        for statistic_type, statistics in (("score", scores), ("difference", differences)):
            for repeat, estimates in enumerate(bootstrap_statistics(design, statistics)):
                for key, estimate in estimates.items():
                    first, second = true_scores[key][:, repeat]
                    true_value = first if statistic_type == "score" else first - second
                    low, high = estimate.compute_interval()
                    is_covered[statistic_type, *key].append(low is not None and low <= true_value <= high)
    return {key: np.mean(flags) for key, flags in is_covered.items()}


def create_simulated_study(
    directory,
    rates,
    size=DEFAULT_SIZE,
    *,
    model="simulated",
    seed=0,
    settings=None,
    compute_graded_columns=None,
):
    """Write a study to `directory` and open it. `rates` maps each trial to its Cause and Iso hit probabilities.

    A value of `rates` may instead be a function that returns a pair's probability, or None to leave it unscored.
    A trial records 32 training pairs for each of its `steps` (default 100), unless its method uses no pairs.
    `compute_graded_columns(trial, pairs, hits)` returns more outcome columns.
    """
    rng = np.random.default_rng(seed)
    prompts = _generate_prompts(size, SPLITS[1:], rng)
    pairs = _sample_pairs(size, prompts, seed)
    record = StudyRecord(
        id=directory.name,
        created=datetime(2026, 1, 1, tzinfo=UTC),
        model=ModelInfo(model, "0" * 40, "LlamaForCausalLM", 32, 64, "float32", "cpu"),
        engine="replay",
        dataset_hash="0" * 64,
        provenance={"unverified": len(prompts)},
        settings=Study(**settings or {}).model_dump(mode="json", exclude={"dataset"}),
        versions={},
        classes=build_dataset_classes(size),
        trials=list(rates),
        too_long=0,
    )
    store = StudyStore.create(directory, record, prompts, pairs)
    kinds = np.array([KINDS.index(pair.base.kind) for pair in pairs])
    for trial, rate in rates.items():
        probabilities = np.array(list(map(rate, pairs)), float) if callable(rate) else np.array(rate)[kinds]
        rows = np.flatnonzero(~np.isnan(probabilities))
        hits = rng.random(len(rows)) < probabilities[rows]
        is_trained = trial.method not in (*CONTROLS, "sae", "means")
        steps = int(dict(trial.variant).get("steps", 100)) if is_trained else 0
        trial_record = TrialRecord(
            rank=trial.rank or 0, losses=[1.0] * steps, seconds=1, training_pairs=32 * steps
        )
        outcomes = {"pair": rows, "output": np.where(hits, " yes", " no"), "hit": hits}
        if compute_graded_columns:
            outcomes |= compute_graded_columns(trial, [pairs[row] for row in rows], hits)
        store.write_trial(trial, trial_record, outcomes, b"")
    return open_study(directory)


def build_varied_rates():
    """Return rates for two layers, three seeds, a window, a short training, controls and a non-paper method."""

    def create_trial(method, first_layer, width=1, rank=None, **fields):
        return Trial(AXIOM, method, tuple(range(first_layer, first_layer + width)), rank, **fields)

    trained_rates = {
        create_trial("das", 8, rank=16): (0.9, 0.3),
        create_trial("das", 12, rank=16): (0.6, 0.8),
        create_trial("mdas", 8, rank=16): (0.8, 0.8),
        create_trial("mdas", 12, rank=16): (0.6, 0.6),
        create_trial("mdas", 12, 4, 4): (0.9, 0.9),
        create_trial("mdas", 8, rank=16, variant=(("steps", 25.0),)): (0.6, 0.6),
        create_trial("mdas_means", 8, rank=16): (0.97, 0.97),
        create_trial("mdas_means", 8, rank=16, variant=(("steps", 25.0),)): (0.9, 0.9),
        create_trial("mdas", 8, rank=16, control="permuted_labels"): (0.2, 0.8),
        create_trial("mdas", 8, rank=16, control="held_out_classes"): (
            lambda pair: 0.5 if pair.source.classes[0] in ("c0", "c1") else None
        ),
    }
    return {
        replace(trial, seed=seed): rate for trial, rate in trained_rates.items() for seed in (None, 43, 44)
    } | {
        create_trial("means", 8): (0.5, 0.8),
        **{create_trial("none", layer): (0, 1) for layer in (8, 12)},
        **{create_trial("full", layer): (0.8, 0.1) for layer in (8, 12)},
    }


SITE_RATES = {
    Trial(AXIOM, "das", (2,), 4): (0, 0),
    Trial(AXIOM, "das", (5,), 4): (1, 0),
    Trial(AXIOM, "oblique", (5,), 4): (0, 1),
    Trial(AXIOM, "full", (2,)): (0, 0),
    Trial(AXIOM, "full", (5,)): (0, 0),
    Trial(AXIOM, "das", (5,), 4, position="subject"): (0, 1),
    Trial(AXIOM, "das", (2,), 4, component="mlp", position="last"): (1, 1),
    Trial(AXIOM, "das", (5,), 4, component="mlp", position="last"): (0, 0),
    Trial(AXIOM, "full", (2,), component="mlp", position="last"): (1, 0),
    Trial(AXIOM, "full", (5,), component="mlp", position="last"): (1, 0),
}
"""`mlp` at `last` has the best scores, so any selection across sites would pick it."""
