import json
import shutil
from contextlib import suppress
from dataclasses import replace
from unittest.mock import patch

import pytest

from mioe_engine import Study, run_study
from mioe_engine.inference.decoding import Decoder
from mioe_engine.storage.answer_cache import AnswerCache
from mioe_ontologies.dataset import DatasetClass
from support.synthetic_model import load_synthetic_study

DEVICE_CASES = pytest.mark.parametrize(
    ("stored_device", "device", "is_shared"),
    [("cuda:0", "cuda:1", True), ("cuda:1", "cuda:0", True), ("cuda:0", "cpu", False)],
)


@pytest.fixture(scope="module")
def results(synthetic_settings, tmp_path_factory):
    study = load_synthetic_study(synthetic_settings, method="none", controls=False, max_templates=3)
    return run_study(study, tmp_path_factory.mktemp("studies"))


def create_cache(studies_directory, record, device=None, extra_classes=()):
    model = replace(record.model, device=device or record.model.device)
    return AnswerCache(studies_directory, Study(), model, record.engine, [*record.classes, *extra_classes])


def read_cached_prompts(cache):
    return [prompt for prompts in cache.iter_cached_prompts() for prompt in prompts]


def test_run_study_generates_answers_only_for_uncached_prompts(synthetic_settings, tmp_path):
    def run_filter(directory_name, **overrides):
        study = load_synthetic_study(synthetic_settings, method="none", controls=False, **overrides)
        with patch.object(
            Decoder, "decode_clean", autospec=True, side_effect=Decoder.decode_clean
        ) as decode_mock:
            prompts = run_study(study, tmp_path / directory_name).prompts
        texts = {prompt.text for call in decode_mock.call_args_list for prompt in call.args[1]}
        # A prompt with a nonsense name is not stored, so it is not cached.
        return prompts, texts.intersection(prompt.text for prompt in prompts)

    _, cached_texts = run_filter("shared", max_templates=3)
    (prompts, generated_texts), (expected_prompts, all_texts) = run_filter("shared"), run_filter("empty")
    assert prompts == expected_prompts
    assert generated_texts == all_texts - cached_texts != set()
    assert run_filter("shared", max_answer_tokens=2)[1] == all_texts


def test_answer_cache_requires_same_labels_within_axiom(results):
    def read_with_extra_class(axiom, name):
        extra_class = DatasetClass(axiom=axiom, name=name, labels=[name])
        return read_cached_prompts(
            create_cache(results.path.parent, results.record, extra_classes=[extra_class])
        )

    assert read_with_extra_class("subclass_of", "bird") == results.prompts
    assert read_with_extra_class("instance_of", "bird song") == []


@DEVICE_CASES
def test_answer_cache_shares_stored_study_across_gpu_indices(
    results, tmp_path, stored_device, device, is_shared
):
    record_path = shutil.copytree(results.path, tmp_path / results.id) / "study.json"
    record = json.loads(record_path.read_text())
    record["model"]["device"] = stored_device
    record_path.write_text(json.dumps(record))
    expected = results.prompts if is_shared else []
    assert read_cached_prompts(create_cache(tmp_path, results.record, device)) == expected


@DEVICE_CASES
def test_answer_cache_shares_journal_across_gpu_indices(results, tmp_path, stored_device, device, is_shared):
    cache = create_cache(tmp_path, results.record, stored_device)
    with suppress(KeyboardInterrupt), cache.open_journal(results.id, flush_seconds=3600) as append_prompts:
        append_prompts(results.prompts)
        raise KeyboardInterrupt
    expected = results.prompts if is_shared else []
    assert read_cached_prompts(create_cache(tmp_path, results.record, device)) == expected


@pytest.mark.parametrize("filename", ["study.json", "prompts.parquet"])
def test_answer_cache_skips_damaged_study(results, tmp_path, filename):
    shutil.copytree(results.path, tmp_path / "intact")
    (shutil.copytree(results.path, tmp_path / "damaged") / filename).write_text("{")
    assert read_cached_prompts(create_cache(tmp_path, results.record)) == results.prompts
