"""Published SAEs: their arithmetic against NumPy, and the validation of their files."""

import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
import torch

from mioe_engine import Study
from mioe_engine.core.types import ModelInfo
from mioe_engine.interop.pyvene_interventions import convert_to_pyvene
from mioe_engine.methods.l1_svm import fit_l1_svm
from mioe_engine.study.sae_catalogue import SAECatalogue
from mioe_engine.study.trial_grid import plan_trials
from mioe_engine.training.loop import create_patches
from mioe_ontologies.errors import InputError
from support.paths import PROJECT_ROOT
from support.published_saes import create_sae_tensors, save_sae

WIDTH, LATENT_COUNT = 6, 20
MODEL = ModelInfo("openai-community/gpt2", "0", "gpt2", 6, WIDTH, "float32", "cpu")
TENSORS = create_sae_tensors(WIDTH, LATENT_COUNT)
WEIGHTS_FILENAME = "sae_weights.safetensors"
CENTERED = {"model_from_pretrained_kwargs": {"center_writing_weights": True}}
UNCENTERED = {"model_from_pretrained_kwargs": {"center_writing_weights": False}}


def plan_saes(path, model=MODEL, **settings):
    """Return the study with its SAEs attached, its trials and its warnings."""
    study = Study(sae=path, controls=False, svm_c=1, **settings)
    catalogue = SAECatalogue(study.sae, model)
    trials = plan_trials(study, model, ["instance_of"], catalogue.layers_by_component)
    study = catalogue.attach_saes(study, trials)
    return study, trials, catalogue.list_notes(study.published_saes)


def create_patch(path, method="sae", model=MODEL):
    study, (trial,), _ = plan_saes(path, model, method=method)
    return create_patches(trial, study, model)[0]


def encode_reference(
    vector, tensors, k=None, subtracts_bias=True, rescales=False, normalization=None, centers=False
):
    """Return the latents of one `vector`, and the function that decodes latents for it."""
    mean = vector.mean() if centers or normalization == "layer_norm" else 0
    vector = vector - mean
    scale = {None: 1, "layer_norm": vector.std(ddof=1), "norm": np.sqrt((vector**2).mean())}[normalization]
    vector = vector / (scale + 1e-5 * (normalization == "layer_norm")) - tensors["b_dec"] * subtracts_bias
    norms = np.linalg.norm(tensors["W_dec"], axis=1) if rescales else 1
    latents = np.maximum((vector @ tensors["W_enc"] + tensors["b_enc"]) * norms, 0)
    latents[latents <= tensors.get("threshold", 0)] = 0
    if k:
        latents[np.argsort(latents)[:-k]] = 0
    factors = tensors.get("scaling_factor", 1) / norms
    return latents, lambda values: (values * factors @ tensors["W_dec"] + tensors["b_dec"]) * scale + mean


@pytest.fixture(scope="module")
def documented_intervention():
    page = (PROJECT_ROOT / "docs/guides/published-saes.md").read_text(encoding="utf-8")
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], namespace)
    return namespace["SAEIntervention"]


@pytest.mark.parametrize("method", ["sae", "sae_restored"])
@pytest.mark.parametrize(
    ("options", "vector_names", "reference_options"),
    [
        ({"architecture": "standard"}, [], {}),
        ({"apply_b_dec_to_input": False}, [], {"subtracts_bias": False}),
        ({"architecture": "jumprelu"}, ["threshold"], {}),
        ({"architecture": "topk", "k": 3}, [], {"k": 3}),
        ({"architecture": "topk", "k": 19}, [], {"k": 19}),
        (
            {"architecture": "topk", "k": 3, "rescale_acts_by_decoder_norm": True},
            [],
            {"k": 3, "rescales": True},
        ),
        ({"normalize_activations": "layer_norm"}, [], {"normalization": "layer_norm"}),
        ({"normalize_activations": "constant_norm_rescale"}, [], {"normalization": "norm"}),
        (
            {"normalize_activations": "constant_norm_rescale", "metadata": CENTERED},
            [],
            {"normalization": "norm", "centers": True},
        ),
        ({"activation_fn_str": "topk", "activation_fn_kwargs": {"k": 2}}, [], {"k": 2}),
        ({"finetuning_scaling_factor": True, "normalize_activations": False}, ["scaling_factor"], {}),
        ({"hook_name": None, "hook_point": "blocks.1.hook_resid_pre"}, [], {"centers": True}),
        ({"hook_name": None, "hook_point": "blocks.1.hook_resid_pre"} | UNCENTERED, [], {}),
    ],
)
def test_patch_and_export_match_numpy(
    tmp_path, monkeypatch, documented_intervention, method, options, vector_names, reference_options
):
    monkeypatch.setattr("mioe_engine.methods.published.dictionary._MAX_LATENTS_PER_CHUNK", 3 * LATENT_COUNT)
    tensors = create_sae_tensors(WIDTH, LATENT_COUNT, vector_names=vector_names)
    patch = create_patch(save_sae(tmp_path, tensors, **options), method)
    patch.chosen[::3] = True
    base, source = torch.randn(2, 8, WIDTH, generator=torch.Generator().manual_seed(1)) * 3 + 1
    expected_latents, expected_rows = [], []
    for base_row, source_row in zip(base.double().numpy(), source.double().numpy(), strict=True):
        latents, decode_latents = encode_reference(base_row, tensors, **reference_options)
        mixed_latents = latents.copy()
        mixed_latents[::3] = encode_reference(source_row, tensors, **reference_options)[0][::3]
        error = base_row - decode_latents(latents) if method == "sae_restored" else 0
        expected_latents.append(latents)
        expected_rows.append(decode_latents(mixed_latents) + error)
    np.testing.assert_allclose(patch.encode_vectors(base), expected_latents, atol=1e-4)
    converted = convert_to_pyvene(patch, torch.float32)
    standalone = documented_intervention(**converted.arguments)
    standalone.load_state_dict(converted.intervention.state_dict(), assign=True)
    for module in (patch, converted.intervention, standalone):
        np.testing.assert_allclose(module(base, source), expected_rows, atol=1e-4)


def test_centering_is_ignored_for_rms_norm_model(tmp_path):
    patch = create_patch(
        save_sae(tmp_path, TENSORS, metadata=CENTERED), model=replace(MODEL, architecture="llama")
    )
    vector = np.arange(WIDTH, dtype=np.float32)
    actual = patch.encode_vectors(torch.from_numpy(vector))
    np.testing.assert_allclose(actual, encode_reference(vector, TENSORS)[0], atol=1e-4)


def test_fit_vectors_drops_inactive_latents_and_keeps_indices(tmp_path, monkeypatch):
    encoder = np.zeros((WIDTH, LATENT_COUNT), np.float32)
    encoder[[0, 1, 2], [17, 4, 9]] = 1
    tensors = TENSORS | {"W_enc": encoder, "b_enc": np.zeros(LATENT_COUNT, np.float32)}
    patch = create_patch(save_sae(tmp_path, tensors, apply_b_dec_to_input=False))
    feature_counts = []

    def record_feature_count(features, *arguments):
        feature_counts.append(features.shape[1])
        return fit_l1_svm(features, *arguments)

    monkeypatch.setattr("mioe_engine.methods.sae.fit_l1_svm", record_feature_count)
    monkeypatch.setattr("mioe_engine.methods.published.dictionary._MAX_LATENTS_PER_CHUNK", 2 * LATENT_COUNT)
    patch.fit_vectors(torch.eye(WIDTH)[:3].repeat(5, 1), ["river", "bird", "city"] * 5)
    top_classes = {index: max(weights, key=weights.get) for index, weights in patch.class_weights.items()}
    assert top_classes == {17: "river", 4: "bird", 9: "city"}
    assert (patch.chosen.nonzero()[:, 0].tolist(), feature_counts) == ([4, 9, 17], [3])
    patch.fit_vectors(-torch.ones(4, WIDTH), ["river", "bird"] * 2)
    assert (patch.rank, patch.class_weights) == (0, {})


@pytest.fixture(scope="module")
def suite_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("suite")
    hook_names = [
        "blocks.0.hook_resid_pre",
        "blocks.2.hook_resid_pre",
        "blocks.2.hook_resid_post",
        "transformer.h.4",
    ]
    hook_names += ["blocks.3.hook_mlp_out", "blocks.5.hook_attn_out", "blocks.1.attn.hook_z"]
    for index, hook_name in enumerate(hook_names):
        save_sae(directory / "nested" / str(index), create_sae_tensors(WIDTH, 10 + index), hook_name)
    (directory / "nested" / "cycle").symlink_to(directory)
    return directory


@pytest.mark.parametrize(
    ("settings", "expected_layers", "expected_latent_counts"),
    [
        ({}, [(1,), (2,), (4,)], [11, 12, 13]),
        ({"layers": 4}, [(4,)], [13]),
        ({"window": 2}, [(1, 2)], [11, 12]),
        ({"component": "mlp,attention"}, [(3,), (5,)], [14, 15]),
    ],
)
def test_hook_names_determine_sites_and_default_layers(
    suite_directory, settings, expected_layers, expected_latent_counts
):
    study, trials, _ = plan_saes(suite_directory, **settings)
    assert [(trial.method, trial.layers) for trial in trials] == [
        ("sae", layers) for layers in expected_layers
    ]
    patches = [patch for trial in trials for patch in create_patches(trial, study, MODEL).values()]
    assert [len(patch.chosen) for patch in patches] == expected_latent_counts


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"layers": 3},
            "no SAE for component residual of layer 3. Use --component residual --layers 1,2,4 or",
        ),
        ({"layers": 2, "component": "mlp"}, "no SAE for component mlp of layer 2"),
        ({"method": "mdas"}, "No trial uses the SAEs"),
        ({"model": replace(MODEL, width=8)}, "d_in=6, but .* hidden size of 8"),
    ],
)
def test_planning_rejects_suite_that_does_not_match_study(suite_directory, settings, message):
    with pytest.raises(InputError, match=message):
        plan_saes(suite_directory, **settings)


def test_planning_rejects_two_saes_for_one_site(tmp_path):
    save_sae(tmp_path / "first", TENSORS, "blocks.1.hook_resid_post")
    save_sae(tmp_path / "second", TENSORS, "blocks.2.hook_resid_pre")
    with pytest.raises(InputError, match=r"first and .*second both hold"):
        plan_saes(tmp_path)


@pytest.mark.parametrize(
    ("options", "tensors", "message"),
    [
        ({"architecture": "gated"}, {}, "architecture='gated'"),
        ({"activation_fn_str": "tanh-relu"}, {}, "activation_fn='tanh-relu'"),
        ({"activation_fn": "topk", "activation_fn_kwargs": {"k": 2, "signed": True}}, {}, "signed"),
        ({"architecture": "topk"}, {}, "k=None"),
        ({"architecture": "topk", "k": 21}, {}, "k=21"),
        ({"rescale_acts_by_decoder_norm": True}, {}, "rescale_acts_by_decoder_norm"),
        ({"normalize_activations": True}, {}, "expected_average_only_in"),
        ({"reshape_activations": "hook_z"}, {}, "reshape_activations"),
        ({"metadata": {"hook_head_index": 0}}, {}, "hook_head_index=0"),
        ({"hook_name": "blocks.0.hook_resid_pre"}, {}, "no usable SAE"),
        ({"hook_name": None}, {}, "not an SAELens configuration: hook_name"),
        ({"apply_b_dec_to_input": "no"}, {}, "apply_b_dec_to_input"),
        ({"d_sae": 10**10}, {}, "the limit is 32 GB"),
        ({"d_sae": 21}, {}, "has shape"),
        ({"architecture": "jumprelu"}, {}, "lacks the tensor 'threshold'"),
        ({}, {"log_threshold": TENSORS["b_enc"]}, "unexpected tensor 'log_threshold'"),
        ({}, {"scaling_factor": TENSORS["b_enc"]}, "does not set finetuning_scaling_factor"),
        ({}, {"b_dec": np.array([0, 0, np.nan, 0, 0, 0], np.float32)}, "not finite"),
        ({}, {"b_dec": np.zeros(WIDTH, np.int8)}, "dtype"),
    ],
)
def test_planning_rejects_unsupported_or_inconsistent_sae(tmp_path, options, tensors, message):
    with pytest.raises(InputError, match=message) as error:
        plan_saes(save_sae(tmp_path, TENSORS | tensors, **options))
    assert str(tmp_path) in str(error.value)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"cfg.json": b'{"d_in": '}, "not an SAELens configuration"),
        ({"cfg.json": b"[]"}, "not an SAELens configuration"),
        ({"cfg.json": b" " * 2_000_000}, "size limit"),
        ({"cfg.json": None}, "cfg.json is missing"),
        ({WEIGHTS_FILENAME: None}, "safetensors is missing"),
        ({WEIGHTS_FILENAME: b""}, "is damaged"),
        ({WEIGHTS_FILENAME: b"version https://git-lfs.github.com/spec/v1"}, "is damaged"),
        ({WEIGHTS_FILENAME: pickle.dumps({})}, "is a pickle"),
        ({WEIGHTS_FILENAME: None, "weights.pt": b""}, "weights.pt is a pickle"),
        ({WEIGHTS_FILENAME: None, "cfg.json": None, "layer0.sae.pt": b""}, "layer0.sae.pt is a pickle"),
        ({WEIGHTS_FILENAME: None, "cfg.json": None}, "holds no cfg.json"),
    ],
)
def test_planning_rejects_damaged_or_missing_files(tmp_path, contents, message):
    save_sae(tmp_path, TENSORS)
    for filename, data in contents.items():
        if data is None:
            (tmp_path / filename).unlink()
        else:
            (tmp_path / filename).write_bytes(data)
    with pytest.raises(InputError, match=message):
        plan_saes(tmp_path)


@pytest.mark.parametrize(
    ("metadata", "expected_text"),
    [
        ({"model_name": "gpt2-small"} | CENTERED, None),
        ({"model_name": "gpt2-medium"} | UNCENTERED, "trained on gpt2-medium"),
        ({"model_name": "GPT2"}, "does not set center_writing_weights"),
    ],
)
def test_planning_warns_of_possible_mismatch(tmp_path, metadata, expected_text):
    notes = plan_saes(save_sae(tmp_path, TENSORS, metadata=metadata))[2]
    assert [expected_text in note for note in notes] == ([True] if expected_text else [])


def test_digest_depends_on_weights_and_options_only(tmp_path):
    def compute_digest(name, tensors=TENSORS, encoding="utf-8", **options):
        path = save_sae(tmp_path / name, tensors, **options) / "cfg.json"
        path.write_text(path.read_text(encoding="utf-8"), encoding=encoding)
        return plan_saes(path)[0].published_saes[0].digest

    expected = compute_digest("original")
    assert compute_digest("copy", encoding="utf-16", device="cuda") == expected
    assert compute_digest("option", apply_b_dec_to_input=False) != expected
    assert compute_digest("original", TENSORS | {"b_enc": TENSORS["b_enc"] + 1}) != expected
