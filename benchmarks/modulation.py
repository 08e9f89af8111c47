"""Time a sweep of 21 α values on replay and on pyvene's addition, with the same prompts. Also time the Lab.

    python benchmarks/modulation.py [--model NAME] [--layer N] [--profile] [--lab DIRECTORY]

The baseline uses every optimization that pyvene allows: one wrapper, no source pass, logits only at the answer, no
key-value cache, and tokenization before timing starts. Replay starts each sweep with an empty cache.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import torch
from speed.timing import Job, time_interleaved
from speed.workloads import build_template_workload
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mioe_engine import Study
from mioe_engine.core.types import Pair
from mioe_engine.data.class_index import ClassIndex
from mioe_engine.engines.factory import create_engine
from mioe_engine.engines.pyvene_engine import pyvene
from mioe_engine.inference.decoding import Decoder
from mioe_engine.inference.evaluation import generate_answers
from mioe_engine.models.description import describe_model
from mioe_engine.models.loading import LanguageModel, load_model
from mioe_engine.modulation import Lab
from mioe_engine.modulation.concept_vectors import fit_vectors
from mioe_engine.modulation.config import DEFAULT_ALPHAS
from mioe_engine.modulation.steering import Steering, create_additive_patch
from mioe_engine.modulation.target_builder import TargetBuilder
from mioe_ontologies.dataset import DatasetClass

SweepFunction = Callable[[Sequence[float]], object]

ALPHAS = sorted({0.0, *(sign * alpha for alpha in DEFAULT_ALPHAS[:10] for sign in (1, -1))})
CONCEPT = "river"
CLASSES = ClassIndex([DatasetClass(axiom="instance_of", name=CONCEPT, labels=[CONCEPT])], "instance_of")


def build_workload(study: Study, model: LanguageModel, layer: int, count: int) -> tuple[list[Pair], Tensor]:
    """Return `count` pairs of correctly answered prompts about non-members, and the step vector of `CONCEPT`."""
    engine = create_engine(study, model, [layer])
    sample = random.Random(0).sample(build_template_workload(model, "few-shot").prompts, min(128, 6 * count))
    prompts = generate_answers(Decoder(engine, study.max_answer_tokens), sample, CLASSES)
    step = fit_vectors(engine, prompts, [CONCEPT], [layer], study.seed).step(CONCEPT, layer)
    builder = TargetBuilder(CONCEPT, prompts, CLASSES, model.tokenizer)
    non_members = [prompt for prompt in prompts if prompt.is_correct and CONCEPT not in prompt.classes]
    return list(map(builder.build_pair, non_members[:count])), step


def create_pyvene_sweep(
    model: LanguageModel, layer: int, pairs: list[Pair], step: Tensor, full_answers: bool
) -> SweepFunction:
    """The sweep returns next-token logits, or with `full_answers` those of the target's tokens and its terminator."""
    addition = pyvene.AdditionIntervention(embed_dim=model.info.width)
    site = {"layer": layer, "component": f"layers[{layer}].output", "intervention": addition}
    intervenable = pyvene.IntervenableModel(pyvene.IntervenableConfig([site]), model.network.base_model)
    sequences = [pair.base.tokens + (pair.target if full_answers else ()) for pair in pairs]
    # Right padding needs no mask, so attention uses its fastest, causal path.
    inputs = {
        "input_ids": pad_sequence(list(map(model.create_index_tensor, sequences)), batch_first=True),
        "use_cache": False,
    }
    sites = {"sources->base": (None, [[[pair.base.site] for pair in pairs]])}
    answer_mask = torch.zeros_like(inputs["input_ids"], dtype=torch.bool)
    for row, (pair, sequence) in enumerate(zip(pairs, sequences, strict=True)):
        answer_mask[row, len(pair.base.tokens) - 1 : len(sequence)] = True

    def compute_logits(alpha: float) -> Tensor:
        offsets = (alpha * step).to(model.device, model.network.dtype).expand(len(pairs), 1, -1)
        hidden = intervenable(inputs, None, sites, source_representations=[offsets])[1].last_hidden_state
        return model.network.lm_head(hidden[answer_mask])

    return lambda alphas: torch.cat(list(map(compute_logits, alphas))).cpu()


def create_replay_sweep(
    study: Study, model: LanguageModel, layer: int, pairs: list[Pair], step: Tensor, full_answers: bool
) -> SweepFunction:
    """The sweep returns next-token logits, or with `full_answers` the outcomes that `mioe modulate` computes."""

    def run_sweep(alphas: Sequence[float]) -> object:
        engine = create_engine(study, model, [layer])
        offsets = torch.outer(torch.tensor(alphas), step).repeat_interleave(len(pairs), 0)
        if full_answers:
            steering = Steering(engine, CLASSES, study.max_answer_tokens)
            return steering.compute_outcomes(pairs * len(alphas), layer, offsets)
        single_token_pairs = [replace(pair, target=(0,)) for pair in pairs] * len(alphas)
        return engine.compute_target_logits(single_token_pairs, create_additive_patch(offsets, layer)).cpu()

    return run_sweep


def _create_job(
    outputs: dict[str, Tensor], name: str, run_sweep: SweepFunction, alphas: Sequence[float]
) -> Job:
    return Job(lambda: outputs.update({name: run_sweep(alphas)}))


@torch.no_grad()
def time_sweeps(options: argparse.Namespace) -> None:
    study = Study(model=options.model, dtype=options.dtype, cache_gb=1)
    model = load_model(describe_model(study))
    layer = model.info.layers // 2 if options.layer is None else options.layer
    pairs, step = build_workload(study, model, layer, options.prompts)
    print(f"{model.info.name}, {model.info.dtype} on {model.device}, {torch.get_num_threads()} threads")
    print(
        f"layer {layer} of {model.info.layers}, {len(ALPHAS)} α, {len(pairs)} prompts; mean tokens: "
        f"{statistics.fmean(len(pair.base.tokens) for pair in pairs):.1f} per prompt, "
        f"{statistics.fmean(len(pair.base.tokens) - pair.base.site for pair in pairs):.1f} from the site on, "
        f"{statistics.fmean(len(pair.target) for pair in pairs):.1f} per answer"
    )
    for task_name, full_answers in {"next-token logits": False, "full answers": True}.items():
        sweeps = {
            "pyvene": create_pyvene_sweep(model, layer, pairs, step, full_answers),
            "replay": create_replay_sweep(study, model, layer, pairs, step, full_answers),
        }
        outputs: dict[str, Tensor] = {}
        job_factories = {
            name: partial(_create_job, outputs, name, run_sweep) for name, run_sweep in sweeps.items()
        }
        time_interleaved(job_factories, [[1.0]])  # Warm-up.
        durations = time_interleaved(job_factories, [ALPHAS] * options.rounds)
        medians = {name: statistics.median(values) for name, values in durations.items()}
        print(f"{task_name}: replay is {medians['pyvene'] / medians['replay']:.1f}x as fast")
        for name, run_sweep in sweeps.items():
            line = (
                f"  {name} {medians[name]:.2f} s ({min(durations[name]):.2f} to {max(durations[name]):.2f})"
            )
            if options.profile:
                # pyvene runs one pass per α, so a single α is representative.
                profiled_alphas = [1.0] if name == "pyvene" else ALPHAS
                line += f", {Job(partial(run_sweep, profiled_alphas)).measure_matmul_fraction():.0%} in matrix products"
            print(line)
        if not full_answers:
            zero_alpha_logits = outputs["replay"].split(len(pairs))[ALPHAS.index(0)]
            clean_logits = [
                model.network(model.create_index_tensor([pair.base.tokens]), logits_to_keep=1).logits[0]
                for pair in pairs
            ]
            pyvene_error = (outputs["replay"] - outputs["pyvene"]).abs().max()
            clean_error = (zero_alpha_logits - torch.cat(clean_logits).cpu()).abs().max()
            print(f"  logits differ from pyvene's by at most {pyvene_error:.1e}")
            print(f"  and at α = 0 from the clean run by {clean_error:.1e}")


def time_lab(directory: str) -> None:
    lab = Lab(directory)
    info = lab.info
    examples = info.examples[:: len(info.examples) // 4 + 1]
    for axiom in info.classes:
        lab.get_vectors(axiom)

    def report_latency(label: str, layer: int, alphas: Sequence[float]) -> None:
        milliseconds = []
        for example, alpha in product(examples, alphas):
            concept = next(name for name in info.classes[example.axiom] if name not in example.classes)
            start_time = time.perf_counter()
            lab.modulate(example.text, example.span, example.axiom, concept, layer, alpha)
            milliseconds.append(1000 * (time.perf_counter() - start_time))
        print(
            f"  {label} at layer {layer}: {statistics.median(milliseconds):.0f} ms (max {max(milliseconds):.0f})"
        )

    print(f"the Lab on {info.model.name}, {len(examples)} prompts")
    report_latency("a new prompt", info.layers[0], [0.0])
    for layer in (info.layers[0], info.default_layer):
        report_latency("a new α", layer, [0.5, 1.0, 1.5, 2.0, 3.0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M")
    parser.add_argument("--layer", type=int, help="default: the middle layer")
    parser.add_argument("--prompts", type=int, default=8)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--rounds", type=int, default=3, help="0 skips the sweeps")
    parser.add_argument("--profile", action="store_true", help="show the fraction of time in matrix products")
    parser.add_argument("--lab", metavar="DIRECTORY", help="a study or a modulation to time the Lab on")
    options = parser.parse_args()
    if options.rounds:
        time_sweeps(options)
    if options.lab:
        time_lab(options.lab)


if __name__ == "__main__":
    main()
