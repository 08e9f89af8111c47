"""Benchmarks of SAE fitting: activation collection, dictionary training and latent selection."""

import random
import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from torch import Tensor, nn

from mioe_engine import Study, Trial
from mioe_engine.core.types import Prompt
from mioe_engine.engines.factory import create_engine
from mioe_engine.methods.l1_svm import fit_l1_svm
from mioe_engine.methods.sae import SAE, ReconstructionSAE
from mioe_engine.study.trial_grid import resolve_layers

from .baseline import iter_baselines
from .models import DEFAULT_MODEL, load_benchmark_model
from .options import DatasetOption, ModelOption
from .output import print_paragraph, print_table
from .timing import MATMULS_ONLY, REPLAY, Job, compare_timings, measure_seconds, restrict_to_matmuls
from .workloads import AXIOM, build_workload, load_sample

_LIBLINEAR_CLASS_COUNT = 3


def benchmark_sae(
    model: ModelOption = DEFAULT_MODEL,
    layer: str = "40%",
    count: int = 1024,
    expansion: int = 2,
    steps: int = 100,
    c: str = "0.1,1,10,1000",
    device: str = "auto",
    dataset: DatasetOption = None,
) -> None:
    """Time each stage of SAE fitting on --count target prompts, against RAVEL's implementation."""
    language_model, sample = load_benchmark_model(model, device=device), load_sample(dataset, "paper")
    study = Study(layers=layer, sae_steps=steps, svm_c=c)
    (layer_index,) = resolve_layers(study.layers, 1, language_model.info)
    rows = [row for row in sample.rows[AXIOM] if row["relation"] == AXIOM and row["split"] == "train"]
    rows.sort(key=lambda row: row["template"])
    workload = build_workload(language_model, rows[:count], sample.classes)
    job_outputs = {}

    def create_activation_job(prompts: Sequence[Prompt]) -> Job:
        engine = create_engine(study, language_model, [layer_index])
        return Job(lambda: job_outputs.update(vectors=engine.get_activations(prompts, layer_index)))

    print_paragraph(f"### Activations of {len(workload.prompts):,} prompts at layer {layer_index}")
    job_factories = {
        title: partial(baseline.create_activation_job, layer=layer_index)
        for title, baseline in iter_baselines("ravel,trimmed", workload, study)
    }
    compare_timings(job_factories | {REPLAY: create_activation_job}, [workload.prompts])
    vectors = job_outputs["vectors"]
    trial = Trial(AXIOM, "sae", (layer_index,), None, (("expansion", expansion),))

    def create_mioe_job(vectors: Tensor) -> Job:
        job_outputs["sae"] = patch = ReconstructionSAE(vectors.shape[1], trial, study).to(vectors.device)
        return Job(lambda: patch.fit_vectors(vectors, []))

    def create_reference_job(vectors: Tensor) -> Job:
        patch = SAE(vectors.shape[1], trial, study).to(vectors.device)
        return Job(lambda: _train_reference_sae(patch, vectors))

    print_paragraph(
        f"### {steps} training steps of a dictionary with {expansion * vectors.shape[1]:,} latents"
    )
    job_factories = {
        "reference loop": create_reference_job,
        REPLAY: create_mioe_job,
        MATMULS_ONLY: restrict_to_matmuls(create_mioe_job),
    }
    compare_timings(job_factories, [vectors], profile=False)
    with torch.no_grad():
        latents = job_outputs["sae"].encode_vectors(vectors)
    classes = [prompt.classes[0] for prompt in workload.prompts]
    print_paragraph(
        f"### SVMs for {len(set(classes))} classes. liblinear is extrapolated from {_LIBLINEAR_CLASS_COUNT}."
    )
    print_table([_compare_svms(latents, classes, svm_c) for svm_c in study.svm_c])


def _train_reference_sae(patch: SAE, vectors: Tensor) -> None:
    optimizer = torch.optim.AdamW(patch.parameters(), lr=patch.study.sae_learning_rate)
    for _ in range(patch.study.sae_steps):
        batch = vectors[torch.randperm(len(vectors))[: patch.study.sae_batch_size]]
        latents = patch.encode_vectors(batch)
        (nn.functional.mse_loss(patch.decoder(latents), batch) + latents.abs().mean() / 2).backward()
        optimizer.step()
        optimizer.zero_grad()


def _compare_svms(latents: Tensor, classes: list[str], c: float) -> dict[str, object]:
    """Return a table row with the time and the objective value of mioe's solver and of liblinear."""
    class_names, mioe_weights, liblinear_weights = list(dict.fromkeys(classes)), [], []
    mioe_seconds = measure_seconds(lambda: mioe_weights.append(fit_l1_svm(latents, classes, c).cpu().numpy()))
    class_indices = random.Random(0).sample(
        range(len(class_names)), min(_LIBLINEAR_CLASS_COUNT, len(class_names))
    )
    features = latents.cpu().numpy()
    labels = np.where(np.array(classes)[:, None] == np.array(class_names)[class_indices], 1, -1)

    def fit_liblinear() -> None:
        for column in labels.T:
            svm = LinearSVC(C=c, penalty="l1", dual=False, max_iter=5000, tol=0.01).fit(features, column)
            liblinear_weights.append(np.append(svm.coef_, svm.intercept_))

    def format_objective(weights: np.ndarray) -> str:
        slack = (1 - labels * (features @ weights[:-1] + weights[-1])).clip(min=0)
        return f"{np.abs(weights).sum() + c * np.square(slack).sum():.2f}"

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        liblinear_seconds = measure_seconds(fit_liblinear) * len(class_names) / len(class_indices)
    return {
        "C": f"{c:g}",
        "liblinear as RAVEL calls it, s": f"{liblinear_seconds:.1f}",
        "mioe, s": f"{mioe_seconds:.1f}",
        "Ratio": f"{liblinear_seconds / mioe_seconds:.1f}",
        "Objective: liblinear": format_objective(np.stack(liblinear_weights, axis=1)),
        "Objective: mioe": format_objective(mioe_weights[0][:, class_indices]),
    }
