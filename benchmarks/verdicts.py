"""Scores the conflict detection against labelled verdicts on real Wikidata entities and Wikipedia pages.

python benchmarks/verdicts.py "$MIOE_TEST_DATA" [--verdicts FILE] [--details]
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from mioe_curation import Workspace
from mioe_curation.comparison import compare
from mioe_curation.importing import import_paths
from mioe_curation.types import Fact
from mioe_tui.fact_formatting import format_values


class Verdict(NamedTuple):
    expected: str
    """conflict, agreed, no_conflict or shared_values_only."""
    fact: Fact

    @property
    def is_flagged(self) -> bool:
        return self.fact.status == "conflict"

    @property
    def exports_extra_value(self) -> bool:
        """Whether the fact exports a value that one of its sources lacks."""
        return any(
            compare(self.fact.rules, (value,), claim.values).only_left
            for value in self.fact.values
            for claim in self.fact.claims
        )


class Scores(NamedTuple):
    flagged_count: int
    real_count: int
    flagged_real_count: int
    shared_only_count: int
    extra_value_count: int


def load_verdicts(
    data_directory: Path, workspace_directory: Path, verdicts_path: Path | None = None
) -> list[Verdict]:
    """Import the entities, and the pages that the verdicts name, into a new workspace. Return the labelled facts."""
    directory = data_directory / "conflicts"
    lines = (verdicts_path or directory / "verdicts.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    pages = sorted({data_directory / "wikipedia/pages" / row["page"] for row in rows})
    workspace = Workspace.create(workspace_directory, catalogue=directory / "catalogue")
    import_paths(workspace, [directory / "entities.jsonl.gz", directory / "labels.csv", *pages])
    facts = {(fact.subject, fact.attribute): fact for fact in workspace.facts()}
    return [Verdict(row["expected"], facts[row["subject"], row["attribute"]]) for row in rows]


def compute_scores(verdicts: list[Verdict]) -> Scores:
    """Count the conflicts. A flagged `shared_values_only` fact counts as a false alarm."""
    real = [verdict for verdict in verdicts if verdict.expected == "conflict"]
    shared_only = [verdict for verdict in verdicts if verdict.expected == "shared_values_only"]
    return Scores(
        flagged_count=sum(verdict.is_flagged for verdict in verdicts),
        real_count=len(real),
        flagged_real_count=sum(verdict.is_flagged for verdict in real),
        shared_only_count=len(shared_only),
        extra_value_count=sum(verdict.exports_extra_value for verdict in shared_only),
    )


def print_report(verdicts: list[Verdict], show_details: bool) -> None:
    scores = compute_scores(verdicts)
    for label, total in (
        ("flagged conflicts are real", scores.flagged_count),
        ("real conflicts are flagged", scores.real_count),
    ):
        print(
            f"{scores.flagged_real_count} of {total} {label} ({scores.flagged_real_count / max(total, 1):.0%})"
        )
    print(
        f"{scores.extra_value_count} of {scores.shared_only_count} shared_values_only facts export an extra value"
    )
    counts = Counter((verdict.expected, verdict.fact.status) for verdict in verdicts)
    for (expected, status), count in sorted(counts.items()):
        print(f"{count:5}  expected {expected}, got {status}")
    for expected, fact in verdicts if show_details else ():
        if fact.status != expected:
            claims = (f"{claim.source}: {format_values(claim.values)}" for claim in fact.claims)
            print(
                expected,
                fact.status,
                fact.subject,
                fact.attribute,
                format_values(fact.values),
                *claims,
                sep=" | ",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument(
        "--verdicts", type=Path, help="default: conflicts/verdicts.jsonl in the data directory"
    )
    parser.add_argument(
        "--details", action="store_true", help="list the facts whose status differs from the verdict"
    )
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary_directory:
        print_report(
            load_verdicts(arguments.data_directory, Path(temporary_directory), arguments.verdicts),
            arguments.details,
        )
