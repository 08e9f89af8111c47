"""The division of trials into groups."""

from hypothesis import given, settings
from hypothesis import strategies as st

from mioe_engine import Trial
from mioe_engine.execution.trial_groups import group_trials

TRIALS = st.builds(
    Trial,
    axiom=st.sampled_from(["instance_of", "subclass_of"]),
    method=st.sampled_from(["das", "mdas", "dbm", "none", "means"]),
    layers=st.tuples(st.integers(0, 5)),
    seed=st.sampled_from([None, 1]),
    control=st.sampled_from([None, None, "permuted_labels", "random_model"]),
)


def create_sweep(method, layer_count):
    return [Trial("instance_of", method, (layer,)) for layer in range(layer_count)]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(TRIALS, unique=True, max_size=30), st.integers(1, 9), st.integers(1, 4))
def test_group_trials_partitions_trials_with_same_pairs(trials, size, worker_count):
    groups = list(group_trials(trials, size, worker_count))
    assert sorted(trial.name for group in groups for trial in group) == sorted(trial.name for trial in trials)
    assert all(len(group) <= size for group in groups)
    assert all(len({(trial.axiom, trial.control) for trial in group}) == 1 for group in groups)
    assert len(groups) >= min(worker_count, len(trials))


def test_group_trials_keeps_trials_with_same_batches_together():
    das, mdas, none = (create_sweep(method, 5) for method in ("das", "mdas", "none"))
    interleaved = [trial for trials in zip(das, mdas, none, strict=True) for trial in trials]
    assert list(group_trials(interleaved)) == [das, mdas + none[:3], none[3:]]


def test_group_trials_keeps_trials_with_same_autoencoder_together():
    trials = [
        Trial("instance_of", "sae", (layer,), variant=(("expansion", 2), ("C", c)))
        for layer in (0, 1)
        for c in (1, 2, 3)
    ]
    assert list(group_trials(trials, 4)) == [trials[:3], trials[3:]]


def test_group_trials_shrinks_last_groups_for_several_workers():
    assert list(map(len, group_trials(create_sweep("mdas", 24), worker_count=2))) == [8, 8, 4, 2, 1, 1]
