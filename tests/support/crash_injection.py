"""Crash injection: kills a process at random times during imports and decisions, then checks the workspace.

Step n depends only on n and the previous steps, so an in-memory reference model predicts the workspace's state.
"""

import multiprocessing
import random
import shutil
import signal
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from mioe_curation import Choice, Filter, Workspace
from mioe_curation.importing import import_paths
from mioe_db.database import Database
from support.workspaces import create_small_catalogue

SOURCES = ("atlas", "gazetteer")
MAX_STEPS, MAX_DELAY_SECONDS = 3, 0.15
"""Each process completes up to `MAX_STEPS` steps, which ensures progress on a slow machine, before the delay."""

_ACKNOWLEDGED, _TRANSACTIONS, _STARTED = range(3)


@dataclass
class ReferenceModel:
    step_count: int = 0
    towns: list[str] = field(default_factory=list)
    batches: list[dict] = field(default_factory=list)

    def get_fact_states(self):
        decided_states = {town: state for batch in self.batches for town, state in batch.items()}
        return {town: decided_states.get(town, ("conflict", [])) for town in self.towns}

    def advance_step(self):
        """Apply the next step to the model, and return its kind and arguments."""
        rng = random.Random(self.step_count)
        self.step_count += 1
        kind = rng.choices(("import", "decide", "bulk", "undo"), (1, 4, 1, 1))[0]
        conflicting_towns = [
            town for town, (status, _) in self.get_fact_states().items() if status == "conflict"
        ]
        if kind == "undo" and self.batches:
            return kind, self.batches.pop()
        if kind in ("import", "undo") or not conflicting_towns:
            towns = [f"Lot{self.step_count}x{index}" for index in range(rng.randint(2, 40))]
            self.towns += towns
            return "import", towns
        town, source = rng.choice(conflicting_towns), rng.choice(SOURCES)
        name_prefix = town.partition("x")[0] + "x"
        selected_towns = (
            [town_name for town_name in conflicting_towns if town_name.startswith(name_prefix)]
            if kind == "bulk"
            else [town]
        )
        self.batches.append(
            {town_name: ("decided", [f"{source} {town_name}"]) for town_name in selected_towns}
        )
        return kind, (
            Filter("conflict", search=name_prefix) if kind == "bulk" else Filter(subject=town),
            Choice.from_source(f"table:{source}"),
        )


def perform_step(workspace, kind, arguments):
    if kind == "import":
        paths = [workspace.path.parent / f"{source}.csv" for source in SOURCES]
        for path in paths:
            rows = "".join(f"{town},town,{path.stem} {town}\n" for town in arguments)
            path.write_text(f"subject,class,country\n{rows}")
        import_paths(workspace, paths)
    elif kind == "undo":
        workspace.undo()
    else:
        workspace.resolve(*arguments)


def perform_without_commit(workspace, kind, arguments):
    """A faulty `perform_step` that leaves its transaction open."""
    workspace.exit_stack = getattr(workspace, "exit_stack", None) or ExitStack()
    workspace.exit_stack.enter_context(workspace.transaction())
    perform_step(workspace, kind, arguments)


def perform_partial_import(workspace, kind, arguments):
    """A faulty `perform_step` that commits one row of the initial import and then raises SIGKILL."""
    perform_step(workspace, kind, arguments[:1])
    signal.raise_signal(signal.SIGKILL)


def _run_worker(directory, expected, shared_counters, perform_step):
    open_transaction = Database.open_transaction

    @contextmanager
    def open_counted_transaction(self, read_only=False):
        with open_transaction(self, read_only) as connection:
            shared_counters[_TRANSACTIONS] += 1
            yield connection
            shared_counters[_TRANSACTIONS] -= 1

    Database.open_transaction = open_counted_transaction
    shared_counters[_STARTED] = True
    workspace = Workspace(directory)
    while True:
        perform_step(workspace, *expected.advance_step())
        shared_counters[_ACKNOWLEDGED] = expected.step_count


def _read_fact_states(directory, copy_directory):
    """Read the facts from a copy of `directory`, so that the next process performs recovery and can be killed in it."""
    shutil.rmtree(copy_directory, ignore_errors=True)
    workspace = Workspace(shutil.copytree(directory, copy_directory))
    facts = {fact.subject: (fact.status, [value.text for value in fact.values]) for fact in workspace.facts()}
    assert {subject.name for subject in workspace.list_subjects(search="Lot")} == facts.keys(), (
        "partial import"
    )
    return facts


def inject_crashes(temporary_directory, kill_count, seed=0, perform_step=perform_step):
    """Kill a worker `kill_count` times, check the workspace each time, and return counts by crash point."""
    rng, counts, expected = random.Random(seed), Counter(), ReferenceModel()
    directory = Workspace.create_from_catalogue(
        temporary_directory / "workspace", create_small_catalogue()
    ).path
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["mioe_curation.importing"])
    for kill_number in range(1, kill_count + 1):
        shared_counters = context.RawArray("q", [expected.step_count, 0, False])
        process = context.Process(
            target=_run_worker, args=(directory, expected, shared_counters, perform_step)
        )
        process.start()
        try:
            target_step_count = expected.step_count + rng.randint(0, MAX_STEPS)
            while (
                not (shared_counters[_STARTED] and shared_counters[_ACKNOWLEDGED] >= target_step_count)
                and process.is_alive()
            ):
                time.sleep(0.002)
            time.sleep(rng.uniform(0, MAX_DELAY_SECONDS))
        finally:
            process.kill()
            process.join()
        assert process.exitcode == -9, "the worker exited before SIGKILL"

        counts["left a write-ahead log"] += (directory / "workspace.duckdb.wal").exists()
        counts["inside a transaction"] += shared_counters[_TRANSACTIONS] > 0
        while expected.step_count < shared_counters[_ACKNOWLEDGED]:
            counts[f"acknowledged: {expected.advance_step()[0]}"] += 1
        expected_next = ReferenceModel(expected.step_count, [*expected.towns], [*expected.batches])
        counts[f"killed during: {expected_next.advance_step()[0]}"] += 1
        actual = _read_fact_states(directory, temporary_directory / "copy")
        if actual != expected.get_fact_states():
            assert actual == expected_next.get_fact_states(), (
                f"kill {kill_number} lost an acknowledged write, or kept a partial write"
            )
            counts["after a commit that was not yet acknowledged"] += 1
            expected = expected_next
    return counts
