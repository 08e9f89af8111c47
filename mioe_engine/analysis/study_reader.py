"""Data access to a stored study: its trials, prompts, pairs and scores. Every analysis takes a `StudyReader`."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from statistics import fmean
from typing import Any, get_args

from mioe_engine.analysis.confounders import list_confounders
from mioe_engine.analysis.measures import GRADED_KEYS, GRADED_MEASURES, GradedMeasure
from mioe_engine.analysis.outcomes import Outcomes
from mioe_engine.analysis.selection import select_best, select_with_controls
from mioe_engine.analysis.site_labels import format_site_tag
from mioe_engine.config.study import load_study
from mioe_engine.config.validators import normalize_key
from mioe_engine.core.events import Failure
from mioe_engine.core.iteration import group_by
from mioe_engine.core.scores import NO_SCORES, Scores
from mioe_engine.core.types import (
    COMPONENTS,
    DEFAULT_SITE,
    POSITIONS,
    HeldOutPartition,
    Kind,
    LayerDistances,
    Pair,
    Prompt,
    Row,
    Trial,
)
from mioe_engine.storage.checkpoint_store import CheckpointStore
from mioe_engine.storage.search_store import Drop, SearchStore
from mioe_engine.storage.study_store import StudyStore
from mioe_ontologies.errors import InputError, NotFoundError, suggest_name


class StudyReader:
    """A cached, read-only view of the trials of a study that had finished when it was opened."""

    def __init__(self, store: StudyStore) -> None:
        self.store = store
        self.path = store.path
        self.record = store.record
        self.id = store.record.id
        self.trials = store.list_finished_trials()
        self.configurations = group_by(self.trials, lambda trial: trial.configuration)
        """Each configuration's finished trials, one per seed."""
        self.outcomes = Outcomes(store)
        self._read_trial_record = cache(store.read_trial_record)

    @cached_property
    def failures(self) -> dict[Trial, Failure]:
        """The trials whose last attempt failed. They have no scores."""
        finished = set(self.trials)
        return CheckpointStore(self.path).read_failures(
            trial for trial in self.record.trials if trial not in finished
        )

    @cached_property
    def dropped(self) -> dict[Trial, Drop]:
        """The trials that a search dropped on validation data. They have no scores, and they did not fail."""
        finished = set(self.trials)
        return SearchStore(self.path).read_drops(
            trial for trial in self.record.trials if trial not in finished
        )

    @property
    def expected_trial_count(self) -> int:
        """The number of trials that the study has when it is complete: those planned and not dropped."""
        return len(self.record.trials) - len(self.dropped)

    @property
    def drop_summary(self) -> str:
        """The number of dropped trials. Empty if there are none."""
        count = f"{len(self.dropped):,} of {len(self.record.trials):,} trials"
        return f"Dropped on validation data: {count}. They have no test scores." if self.dropped else ""

    @property
    def failure_summary(self) -> str:
        """The number of failed trials and the cause of the first failure. Empty if no trial failed."""
        for trial, failure in self.failures.items():
            count = f"{len(self.failures)} of {len(self.record.trials)} trials failed"
            return f"{count}, such as {trial.name}. {failure.cause}"
        return ""

    @property
    def verified_fact_counts(self) -> tuple[int, int]:
        """The number of verified facts in the dataset, and the total number of facts."""
        fact_count = sum(self.record.provenance.values())
        return fact_count - self.record.provenance.get("unverified", 0), fact_count

    @cached_property
    def prompts(self) -> list[Prompt]:
        """Every prompt of the study, with the output of its clean run."""
        return self.store.read_prompts()

    @cached_property
    def pairs(self) -> list[Pair]:
        return self.store.read_pairs(self.prompts)

    @cached_property
    def classes(self) -> dict[str, list[str]]:
        """The sorted class names of each axiom."""
        names: dict[str, set[str]] = defaultdict(set)
        for prompt in self.prompts:
            names[prompt.axiom].update(prompt.classes)
        return {axiom: sorted(classes, key=str.casefold) for axiom, classes in names.items()}

    @cached_property
    def pair_confounders(self) -> dict[int, Row]:
        """The confounders of each held-out pair, keyed by its row index in the stored pairs."""
        confounders = list_confounders(self.outcomes.pairs, self.prompts, self.record.classes)
        return dict(zip(self.outcomes.pairs_by_row, confounders, strict=True))

    @cached_property
    def validation_scores(self) -> dict[Trial, list[Scores]]:
        """Each configuration's validation scores, one entry per setting that has examples."""
        trial_groups = map(self.list_selection_trials, self.configurations)
        results = self.outcomes.compute_scores(trial_groups, "val", get_overall_keys)
        return {
            configuration: [scores for groups in by_setting.values() for scores in groups.values()]
            for configuration, by_setting in zip(self.configurations, results, strict=True)
        }

    @cached_property
    def selected(self) -> set[Trial]:
        """The trials with the best validation Disentangle per method, site and window width, and their controls."""
        return {
            trial
            for configuration in select_with_controls(self.validation_scores)
            for trial in (configuration, *self.configurations[configuration])
        }

    def list_selection_trials(self, configuration: Trial) -> list[Trial]:
        """Return the trials of `configuration` that selection reads: those that its competitors also have."""
        trials = self.configurations[configuration]
        return trials[:1] if self.record.settings.get("replicate") == "selected" else trials

    def find_trials(self, **filters: Any) -> list[Trial]:
        """Return the finished trials that match `axiom`, `method`, `component`, `position` and first `layers`.

        Each filter is parsed as in a `Study`.
        """
        study = load_study(**filters)
        keys = study.model_fields_set & {"axiom", "method", "component", "position", "layers"}
        requested = {key: getattr(study, key) for key in keys}
        trials = [
            trial
            for trial in self.trials
            for actual in [vars(trial) | {"layers": trial.layers[0]}]
            if all(isinstance(values, str) or actual[key] in values for key, values in requested.items())
        ]
        if requested and not trials:
            terms = " and ".join(f"{key} {filters[key]}" for key in sorted(requested))
            raise NotFoundError(
                f"Study {self.id} has no trial with {terms}. `mioe results {self.id}` lists its trials."
            )
        return trials

    def resolve_trial(self, name: str, axiom: str | None = None) -> Trial:
        """Return the one trial that `name` refers to, as `match_trials` reads it, in `axiom` or in any axiom."""
        axioms = {trial.axiom for trial in self.find_trials(axiom=axiom)}
        trials = [trial for trial in self.match_trials(name).values() if trial.axiom in axioms]
        if not trials:
            raise NotFoundError(
                f"Study {self.id} has no trial {name!r} with axiom {axiom}. "
                f"`mioe results {self.id}` lists its trials."
            )
        if len(trials) > 1:
            raise InputError(
                f"The name {name!r} matches a trial in {len(trials)} axioms of study {self.id}. "
                f"Use one of {', '.join(trial.name for trial in trials)}."
            )
        return trials[0]

    def match_trials(self, name: str) -> dict[str, Trial]:
        """Return the trial that `name` refers to in each axiom that has a match, ignoring case.

        `name` is a trial name, with or without its axiom. It may also be a prefix of whole components, such as
        `mdas` or `das.L12`, which gives the matching configuration with the best validation score. Validation
        data never selects the site: it is the default, or the only one, unless `name` has it, as `mdas.mlp` does.
        """
        query = name.strip().casefold() if "." in name else normalize_key(name)
        by_name = {key.casefold(): trial for key, trial in self._trials_by_name.items()}
        matches: dict[str, Trial] = {}
        for axiom, configurations in group_by(self.configurations, lambda trial: trial.axiom).items():
            full_name = f"{axiom}.{query.removeprefix(f'{axiom}.')}"
            if full_name in by_name:
                matches[axiom] = by_name[full_name]
            elif candidates := _match_name_prefix(full_name, configurations):
                if not (best := select_best(self.validation_scores, candidates)):
                    raise InputError(
                        f"The name {name!r} matches {len(candidates)} configurations, and study {self.id} has no "
                        f"validation data to select one. Use a full name, such as {candidates[0].name}."
                    )
                matches[axiom] = best
        if not matches:
            valid_names = [
                key for trial in self.configurations for key in (trial.method, trial.name.partition(".")[2])
            ]
            hint = suggest_name(name, valid_names) or "`mioe results --json` lists the names."
            raise NotFoundError(f"Study {self.id} has no finished configuration {name!r}. {hint}")
        return matches

    def get_configuration(self, trial: Trial | str) -> Trial:
        """Return the configuration of `trial`, which is a trial or the `trial` field of a row."""
        name = trial if isinstance(trial, str) else trial.name
        if name not in self._trials_by_name:
            raise NotFoundError(
                f"Study {self.id} has no finished trial {name}. `mioe results {self.id}` lists its trials."
            )
        return self._trials_by_name[name].configuration

    def list_configurations(self, trials: Iterable[Trial] | None = None) -> list[Trial]:
        """Return the distinct configurations of `trials`, or all configurations if `trials` is None."""
        return list(
            self.configurations if trials is None else dict.fromkeys(map(self.get_configuration, trials))
        )

    def chosen(self, trials: Iterable[Trial] | None = None, *, controls: bool = False) -> list[Trial]:
        """Return the configurations of `trials`, or by default those selected on validation data."""
        if trials is not None:
            return self.list_configurations(trials)
        return [
            trial
            for trial in self.configurations
            if trial in self.selected and (controls or not trial.is_control)
        ]

    def get_distances(self, trial: Trial) -> list[LayerDistances]:
        return self._read_trial_record(trial).distances

    def get_losses(self, trial: Trial) -> list[float]:
        """Return the total loss of `trial` at each training step."""
        return self._read_trial_record(trial).losses

    def get_kind_losses(self, trial: Trial, kind: Kind) -> list[float | None]:
        """Return each step's loss on the `cause` or the `iso` pairs; None if the step had none, or it is not stored."""
        record = self._read_trial_record(trial)
        losses = {"cause": record.cause_losses, "iso": record.iso_losses}[kind]
        return losses or [None] * len(record.losses)

    def iter_group_scores[K: Hashable](
        self,
        part: HeldOutPartition,
        trials: Iterable[Trial] | None,
        get_keys: Callable[[Pair], Iterable[K]],
        *,
        fold_seeds: bool = False,
        measures: Sequence[GradedMeasure] = GRADED_MEASURES,
    ) -> Iterator[tuple[Row, defaultdict[K, Row]]]:
        """Yield, for each trial and setting, the row prefix and the score fields of each key that `get_keys` returns.

        Any other key gives empty scores.
        """
        requested = (
            self.list_configurations(trials)
            if fold_seeds
            else list(self.trials if trials is None else trials)
        )
        trial_groups = [self.configurations[trial] if fold_seeds else [trial] for trial in requested]
        results = self.outcomes.compute_scores(trial_groups, part, get_keys)
        graded_results = [
            self.outcomes.compute_scores(trial_groups, part, get_keys, measure) for measure in measures
        ]
        empty_fields = vars(NO_SCORES) | {
            key: None for measure in measures for key in GRADED_KEYS[measure].values()
        }
        for trial, by_setting, *graded in zip(requested, results, *graded_results, strict=True):
            for setting, scores in by_setting.items():
                fields = defaultdict(
                    empty_fields.copy, {key: empty_fields | vars(scores[key]) for key in scores}
                )
                for measure, means in zip(measures, graded, strict=True):
                    for key, mean in means[setting].items():
                        fields[key] |= {
                            name: getattr(mean, score) for score, name in GRADED_KEYS[measure].items()
                        }
                yield self.build_row_prefix(trial, part, setting, fold_seeds=fold_seeds), fields

    def describe_trial(self, trial: Trial, *, fold_seeds: bool = True) -> Row:
        """Return the fields that identify the configuration `trial`, or the single trial if not `fold_seeds`."""
        seed_trials = self.configurations[trial] if fold_seeds else [trial]
        records = list(map(self._read_trial_record, seed_trials))
        variant = [f"{key}={value:g}" for key, value in trial.variant]
        default_seed = self.record.settings["seed"]
        return {
            "trial": trial.name,
            "axiom": trial.axiom,
            "method": trial.method,
            "component": trial.component,
            "position": trial.position,
            "layers": list(trial.layers),
            "rank": round(fmean(record.rank for record in records)),
            "variant": dict(trial.variant),
            "control": trial.control,
            "is_control": trial.is_control,
            "label": " ".join(
                filter(None, [trial.method, format_site_tag(trial.site), trial.control, *variant])
            ),
            "seeds": [default_seed if seeded.seed is None else seeded.seed for seeded in seed_trials],
            "training_pairs": records[0].training_pairs,
            "parameter_count": records[0].parameter_count,
        }

    def build_row_prefix(
        self, trial: Trial, part: HeldOutPartition, setting: str, *, fold_seeds: bool = True
    ) -> Row:
        """Return the leading fields of every score row: `describe_trial`, `selected` on test data, and `setting`."""
        if part not in get_args(HeldOutPartition):
            raise InputError(f"part must be 'test' or 'val', not {part!r}.")
        selected = {"selected": trial in self.selected} if part == "test" else {}
        return self.describe_trial(trial, fold_seeds=fold_seeds) | selected | {"setting": setting}

    @cached_property
    def _trials_by_name(self) -> dict[str, Trial]:
        return {trial.name: trial for trial in [*self.configurations, *self.trials]}


def _match_name_prefix(name: str, configurations: Iterable[Trial]) -> list[Trial]:
    """Return the `configurations` of one site that `name` is a prefix of. A site's names may follow the method's."""
    axiom, method, *parts = name.split(".")
    site_names = {part for part in parts if part in (*COMPONENTS, *POSITIONS)}
    prefix = ".".join([axiom, method, *(part for part in parts if part not in site_names), ""])
    matches = [
        trial
        for trial in configurations
        if not trial.control
        and site_names <= {trial.component, trial.position}
        and f"{replace(trial, **vars(DEFAULT_SITE)).name}.".casefold().startswith(prefix)
    ]
    matches = [trial for trial in matches if site_names.issuperset(trial.site.non_default_names)] or matches
    if len(by_site := group_by(matches, lambda trial: trial.site)) > 1:
        names = ", ".join(".".join([method, *site.non_default_names]) for site in by_site)
        raise InputError(f"The name {name!r} matches {len(by_site)} sites. Add the site, as in {names}.")
    return matches


def get_overall_keys(pair: Pair) -> list[tuple[()]]:
    """Put every `pair` in one group, whose key is the empty tuple."""
    return [()]
