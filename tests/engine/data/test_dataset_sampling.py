import json
from collections import Counter

import pytest

from mioe_engine import Study
from mioe_engine.data.dataset_sampling import sample_dataset
from mioe_ontologies.errors import InputError


def test_sample_dataset_limits_are_seeded_and_cover_every_split(synthetic_settings):
    def sample_rows(seed):
        study = Study(max_subjects=5, max_templates=3, seed=seed, classes="Bird,fish")
        return sample_dataset(synthetic_settings["dataset"], study).rows["instance_of"]

    rows = sample_rows(1)
    assert rows == sample_rows(1) != sample_rows(2)
    subjects = {(row["subject"], *row["classes"]) for row in rows}
    assert Counter(name for _, name in subjects) == {"bird": 5, "fish": 5}
    templates = {(row["relation"], row["template"]) for row in rows}
    assert Counter(relation for relation, _ in templates) == {"instance_of": 3, "colour": 3, "context": 3}
    assert len({(row["split"], row["relation"], *row["classes"]) for row in rows}) == 5 * 3 * 2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"span": [0, 2]}, r"span=\[0, 2\].*subject"),
        ({"span": [5, 999]}, r"inside the prompt.*span=\[5, 999\]"),
        ({"prompt": None}, "without 'prompt'"),
    ],
)
def test_sample_dataset_rejects_invalid_row(workspace, tmp_path, overrides, message):
    workspace.export(tmp_path / "data")
    train_path = tmp_path / "data" / "train.jsonl"
    first_line, *other_lines = train_path.read_text().splitlines()
    train_path.write_text("\n".join([json.dumps(json.loads(first_line) | overrides), *other_lines]))
    with pytest.raises(InputError, match=f"train.jsonl.*{message}"):
        sample_dataset(tmp_path / "data", Study())
