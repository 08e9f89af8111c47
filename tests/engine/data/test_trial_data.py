"""The classes and pairs of the control `held_out_classes`."""

import random
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mioe_engine.core.types import Pair, Prompt, Trial
from mioe_engine.data.trial_data import build_trial_data, split_classes

TRIAL = Trial("instance_of", "mdas", (0,), 3, control="held_out_classes")
CLASSES = [(f"c{index:02}",) for index in range(12)]
PROMPT = Prompt("instance_of", "train", "X", (), "instance_of", "", "X", (0, 1), (), (0,), 0, (0, 1))


def list_pair_classes(**options):
    """Return the base classes and the source classes that the control keeps in each split."""
    prompts = [replace(PROMPT, classes=classes) for classes in CLASSES]
    splits = ("train", "entity_val", "entity_test")
    pairs = [
        Pair(replace(base, split=split), source, ())
        for split, base, source in product(splits, prompts, prompts)
    ]
    data = build_trial_data(TRIAL, pairs, SimpleNamespace(sources=prompts), 42, **options)
    kept_pairs = [*data.training_pairs, *data.held_out_pairs.values()]
    return [
        [
            {getattr(pair, role).classes[0] for pair in kept_pairs if pair.base.split == split}
            for role in ("base", "source")
        ]
        for split in splits
    ]


def test_held_out_classes_separates_training_validation_and_test_classes():
    (train_bases, train_sources), (val_bases, val_sources), (_, test_sources) = list_pair_classes()
    assert [len(names) for names in (train_sources, val_sources, test_sources)] == [7, 2, 3]
    assert len(train_sources | val_sources | test_sources) == len(CLASSES)
    assert train_bases == train_sources
    assert val_bases == train_sources | val_sources


def test_held_out_classes_keeps_the_split_of_studies_before_format_5():
    shuffled_names = [name for (name,) in CLASSES]
    random.Random("42 held_out_classes").shuffle(shuffled_names)
    train, validation, test = list_pair_classes(has_validation_classes=False)
    assert train == [set(shuffled_names[3:])] * 2
    assert validation == test == [set(shuffled_names), set(shuffled_names[:3])]


@pytest.mark.parametrize(("class_count", "expected"), [(3, (1, 0)), (4, (1, 1)), (12, (3, 2))])
def test_split_classes_leaves_two_training_classes(class_count, expected):
    assert tuple(map(len, split_classes(CLASSES[:class_count], 0))) == expected


@given(st.sets(st.sampled_from(CLASSES), min_size=9), st.integers(0, 99))
def test_split_classes_keeps_sides_when_the_filter_removes_some_classes(remaining, seed):
    full, filtered = split_classes(CLASSES, seed), split_classes(remaining, seed)
    assert full.test.isdisjoint(filtered.validation)
    assert full.validation.isdisjoint(filtered.test)
