"""Measure the coverage of the 95% intervals in simulated studies whose true scores are known.

    python benchmarks/coverage.py [--studies 2000] [--seed 0] [--designs a,b] [--details]

Pairs come from the real sampler. Hits depend on the base, the source, their classes, the template and its family, the
pair and the seed (tests/support/simulated_study.py). Each study draws new subjects and new templates. A cell gives
the minimum and maximum coverage of nine statistics: Cause, Iso and Disentangle, in each setting and in their mean.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.simulated_study import PairSample, ProbitModel, StudySize, measure_coverage

DEFAULT_SPLIT = {"target_families": (7, 5), "attribute_families": (2, 1), "copy_count": 3}
"""The families that a study samples from a new workspace of the bundled catalogue."""
SMALL_SIZE = StudySize(6, 4, 72, attribute_count=3, **DEFAULT_SPLIT)
DENSE_SIZE = StudySize(8, 5, 1024, **DEFAULT_SPLIT)
DESIGNS = {
    "small": SMALL_SIZE,
    "dense": DENSE_SIZE,
    "default": StudySize(54, 3, 256, **DEFAULT_SPLIT),
    "large": StudySize(54, 4, 2048, **DEFAULT_SPLIT),
    "one class": DENSE_SIZE,
    "few families": StudySize(20, 6, 256, target_families=(3, 2), attribute_families=(3, 2)),
    "one family": replace(SMALL_SIZE, target_families=(2, 1), attribute_families=(2, 1), copy_count=1),
}
MODELS = {
    "no template variance": ProbitModel(0.5, template_sd=0),
    "template sd 0.25": ProbitModel(0.5, template_sd=0.25),
    "template sd 0.6": ProbitModel(0.5, template_sd=0.6),
    "sd 0.5, rate 0.9": ProbitModel(0.9),
    "sd 0.5, 3 seeds": ProbitModel(0.7, seed_count=3, seed_sd=0.3),
    "sd 0.5, unequal attributes": ProbitModel(0.7, attribute_sd=0.5),
}
PAIR_SAMPLE_COUNT = 25


def main(arguments):
    repeats = arguments.studies // PAIR_SAMPLE_COUNT
    print("| Design | Statistic | " + " | ".join(MODELS) + " | In range | Mean |")
    print("| --- " * (4 + len(MODELS)) + "|")
    for name in arguments.designs:
        first_seed = arguments.seed * PAIR_SAMPLE_COUNT
        samples = [
            PairSample.from_seed(DESIGNS[name], first_seed + index) for index in range(PAIR_SAMPLE_COUNT)
        ]
        if name == "one class":
            samples = [sample.select_base_class(0) for sample in samples]
        results = {
            model_name: measure_coverage(samples, model, repeats, [arguments.seed, index])
            for index, (model_name, model) in enumerate(MODELS.items())
        }
        for statistic_type in ("score", "difference"):
            by_model = [
                [round(100 * fraction, 1) for key, fraction in coverage.items() if key[0] == statistic_type]
                for coverage in results.values()
            ]
            percentages = [value for values in by_model for value in values]
            cells = [name, statistic_type, *(f"{min(values):.1f}–{max(values):.1f}" for values in by_model)]
            cells += [f"{sum(92 <= value <= 98 for value in percentages)} of {len(percentages)}"]
            print(f"| {' | '.join(cells)} | {fmean(percentages):.1f} |", flush=True)
        for key in next(iter(results.values())) if arguments.details else ():
            values = (f"{100 * coverage[key]:.1f}" for coverage in results.values())
            print(f"| {name} | {' '.join(key)} | {' | '.join(values)} | | |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=2000, help="simulated studies per design and model")
    parser.add_argument("--seed", type=int, default=0, help="selects the pair samples and the random effects")
    parser.add_argument("--designs", type=lambda text: text.split(","), default=list(DESIGNS))
    parser.add_argument("--details", action="store_true", help="also print the coverage of each statistic")
    main(parser.parse_args())
