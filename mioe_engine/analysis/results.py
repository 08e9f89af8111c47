"""`Results`, the public interface to a study's tables. It binds each analysis to a `StudyReader`."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from mioe_engine.analysis.confusions import list_confusions
from mioe_engine.analysis.differences import (
    compare_controls,
    compare_paper_methods,
    compare_trials,
    compare_windows,
)
from mioe_engine.analysis.distances import list_distances
from mioe_engine.analysis.dropped import list_dropped_configurations
from mioe_engine.analysis.entailment import (
    list_entailment_examples,
    regress_entailment_on_distance,
    score_entailment_by_class,
    score_entailment_by_depth,
    summarize_entailment,
)
from mioe_engine.analysis.latents import list_latents
from mioe_engine.analysis.losses import summarize_losses
from mioe_engine.analysis.measures import GRADED_MEASURES
from mioe_engine.analysis.per_class import (
    compute_class_pair_scores,
    compute_class_scores,
    compute_rank_correlations,
    compute_role_gaps,
)
from mioe_engine.analysis.published_scores import list_published_scores
from mioe_engine.analysis.reciprocal import list_reciprocal_pairs, summarize_reciprocal_gaps
from mioe_engine.analysis.selectivity import compute_selectivity, summarize_with_selectivity
from mioe_engine.analysis.study_reader import StudyReader, get_overall_keys
from mioe_engine.analysis.subgroups import (
    compute_iso_floor,
    score_by_attribute,
    score_by_name,
    score_by_shared_value,
)
from mioe_engine.analysis.summary import (
    compute_layer_profiles,
    compute_pareto_points,
    compute_site_map,
    summarize_best,
    summarize_graded_scores,
)
from mioe_engine.core.iteration import group_by
from mioe_engine.core.scores import compute_macro_mean, round_score
from mioe_engine.core.types import (
    PROMPT_KIND_NAMES,
    ROLES,
    SETTINGS,
    HeldOutPartition,
    Pair,
    Position,
    Prompt,
    Row,
    Trial,
)
from mioe_engine.data.name_substitution import get_name, substitute_name
from mioe_engine.storage.pair_export import export_pairs
from mioe_engine.storage.study_store import StudyStore
from mioe_ontologies.errors import NotFoundError, suggest_name


class Results(StudyReader):
    """A finished or running study. Each table is a list of dictionaries, suitable for JSON or a data frame."""

    summary = summarize_with_selectivity
    selectivity = compute_selectivity
    distances = list_distances
    iso_floor = compute_iso_floor
    layer_profiles = compute_layer_profiles
    site_map = compute_site_map
    graded = summarize_graded_scores
    losses = summarize_losses
    latents = list_latents
    dropped_configurations = list_dropped_configurations
    plane = compute_pareto_points
    best = summarize_best
    difference = compare_trials
    against_paper = compare_paper_methods
    against_controls = compare_controls
    windows = compare_windows
    by_class = compute_class_scores
    class_pairs = compute_class_pair_scores
    role_gaps = compute_role_gaps
    rank_correlations = compute_rank_correlations
    reciprocal_gaps = summarize_reciprocal_gaps
    reciprocal_pairs = list_reciprocal_pairs
    by_name = score_by_name
    by_shared_value = score_by_shared_value
    by_attribute = score_by_attribute
    confusions = list_confusions
    published = list_published_scores
    entailment = summarize_entailment
    entailment_by_depth = score_entailment_by_depth
    entailment_by_class = score_entailment_by_class
    entailment_by_distance = regress_entailment_on_distance
    entailment_examples = list_entailment_examples

    def __init__(self, store: StudyStore, resumed_steps: int = 0) -> None:
        super().__init__(store)
        self.resumed_steps = resumed_steps
        """The number of training steps that the run restored from the study directory instead of repeating."""

    def __repr__(self) -> str:
        failed = f", {len(self.failures)} failed" if self.failures else ""
        dropped = f", {len(self.dropped)} dropped" if self.dropped else ""
        count = f"{len(self.trials)} of {len(self.record.trials)} trials"
        return f"<Study {self.id}: {self.record.model.name}, {count}{dropped}{failed}>"

    def scores(self, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None) -> list[Row]:
        """Return one row per trial and setting. `summary` averages over seeds and adds intervals."""
        return [
            prefix | scores[()] for prefix, scores in self.iter_group_scores(part, trials, get_overall_keys)
        ]

    def examples(self, part: HeldOutPartition = "test", trials: Iterable[Trial] | None = None) -> list[Row]:
        """Return one row per trial and held-out pair."""
        rows = []
        for trial in self.trials if trials is None else trials:
            by_split = group_by(
                self.store.read_outcomes(trial), lambda row: str(self._get_pair(row).base.split)
            )
            for setting in SETTINGS:
                prefix = self.build_row_prefix(trial, part, setting, fold_seeds=False)
                prefix["seed"] = prefix["seeds"][0]
                rows += [
                    prefix | self._build_example(row, trial) for row in by_split.get(f"{setting}_{part}", [])
                ]
        return rows

    def accuracy(self, *, by_class: bool = False) -> list[Row]:
        """Return the clean run's accuracy on target and attribute prompts, before filtering."""
        groups = defaultdict(list)
        for prompt in self.prompts:
            for name in prompt.classes if by_class else [""]:
                if prompt.kind:
                    groups[prompt.axiom, name, PROMPT_KIND_NAMES[prompt.kind]].append(prompt)
        return [
            {"axiom": axiom, **({"class": name} if by_class else {}), "asked": prompt_type}
            | _summarize_accuracy(group)
            for (axiom, name, prompt_type), group in sorted(groups.items(), key=lambda item: item[0][:2])
        ]

    def filter_rows_by_class(self, rows: Iterable[Row], class_names: Iterable[str] | None) -> list[Row]:
        """Return the `rows` that involve one of `class_names`, ignoring case; all `rows` if there are no names."""
        if not (requested := {name.casefold() for name in class_names or ()}):
            return list(rows)
        valid_names = {name.casefold(): name for names in self.classes.values() for name in names}
        if unknown := requested - valid_names.keys():
            hint = suggest_name(min(unknown), valid_names.values()) or "`--by class` lists its classes."
            raise NotFoundError(f"Study {self.id} has no class {min(unknown)!r}. {hint}")
        selected = {valid_names[name] for name in requested}
        return [row for row in rows if selected & _get_row_classes(row)]

    def export_pairs(self, folder: Path | str) -> dict[str, int]:
        """Write the filtered pairs to `folder` as JSONL with RAVEL's field names. Return the count per split."""
        return export_pairs(self.record, self.pairs, Path(folder))

    def _get_pair(self, outcome: Row) -> Pair:
        return self.outcomes.pairs_by_row[outcome["pair"]]

    def _build_example(self, outcome: Row, trial: Trial) -> Row:
        pair = self._get_pair(outcome)
        if "source" in outcome:
            pair = replace(pair, source=self.prompts[outcome["source"]])
        row: Row = {
            "pair": outcome["pair"],
            "kind": pair.base.kind,
            "relation": pair.base.relation,
            "template": pair.base.template,
        }
        for role in ROLES:
            prompt = getattr(pair, role)
            row |= {
                f"{role}_subject": prompt.subject,
                f"{role}_classes": list(prompt.classes),
                f"{role}_prompt": prompt.text,
                f"{role}_span": list(prompt.span),
                f"{role}_site": _get_patched_span(prompt, trial.position),
            }
        if trial.method == "name_swap":
            text, span = substitute_name(pair.base, get_name(pair.source))
            row |= {"base_prompt": text, "base_span": list(span), "base_site": list(span)}
        row |= self.pair_confounders[outcome["pair"]]
        row |= {"clean_output": pair.base.output, "output": outcome["output"]}
        row |= {"accepted": list(outcome.get("accepted", pair.accepted)), "hit": outcome["hit"]}
        return row | {measure: outcome.get(measure) for measure in GRADED_MEASURES}


def _summarize_accuracy(prompts: list[Prompt]) -> Row:
    hits = [(prompt.classes[0], prompt.is_correct) for prompt in prompts]
    guesses = [prompt.is_guessable for prompt in prompts if prompt.is_guessable is not None]
    return {
        "prompts": len(prompts),
        "kept": sum(hit for _, hit in hits),
        "micro": fmean(hit for _, hit in hits),
        "macro": round_score(compute_macro_mean(hits)),
        "guessable": fmean(guesses) if guesses else None,
    }


def _get_patched_span(prompt: Prompt, position: Position) -> list[int]:
    """Return the character span of the patched tokens. Of the last token, only the last character is known."""
    if position == "last" and prompt.site < len(prompt.tokens) - 1:
        return [len(prompt.text) - 1, len(prompt.text)]
    return list(prompt.span if position == "subject" else prompt.site_span)


def _get_row_classes(row: Row) -> set[str]:
    names = {row[key] for key in ("class", "base_class", "source_class") if key in row}
    return names.union(row.get("base_classes", ()), row.get("source_classes", ()))


def open_study(folder: Path | str) -> Results:
    """Open the study stored in the directory `folder`."""
    return Results(StudyStore(Path(folder)))
