"""The number of trials whose patches a `GroupTask` holds at once."""

from unittest.mock import Mock, patch

import pytest

from mioe_engine import Study, Trial
from mioe_engine.core.types import ModelInfo
from mioe_engine.execution.group_task import GroupTask, _GroupRun

WIDTH, RANK = 16, 2
# Four float32 tensors: the basis, its gradient and AdamW's two moments.
TRIAL_BYTES = 4 * 4 * WIDTH * RANK


@pytest.mark.parametrize(
    ("max_pass_bytes", "trials_per_pass", "expected_sizes"),
    [(3 * TRIAL_BYTES, None, [3, 2]), (3 * TRIAL_BYTES - 1, None, [2, 2, 1]), (1, 5, [5])],
)
def test_group_task_sizes_groups_to_memory_budget(max_pass_bytes, trials_per_pass, expected_sizes):
    engine = Mock(max_pass_bytes=max_pass_bytes)
    engine.model.info = ModelInfo("tiny", "", "qwen3", 5, WIDTH, "float32", "cpu")
    runner = Mock(study=Study(trials_per_pass=trials_per_pass), get_engine=Mock(return_value=engine))
    task = GroupTask(dict.fromkeys(Trial("instance_of", "mdas", (layer,), RANK) for layer in range(5)))
    with patch.object(_GroupRun, "_run_states") as run_states:
        assert task(runner, Mock()) is None
    assert [len(call.args[0]) for call in run_states.call_args_list] == expected_sizes
