"""`Workspace`: the facade over a workspace's data for the CLI, the app and scripts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from mioe_curation.export import snapshots, writer
from mioe_curation.export.file_formats import FileExport, FileFormat, export_file
from mioe_curation.export.release import Release
from mioe_curation.export.selection import ExportOptions, ExportPreview, select_rows
from mioe_curation.paths import WorkspacePaths
from mioe_curation.store import (
    catalogue_store,
    editing,
    equivalences,
    fact_reading,
    log_exchange,
    review,
    summaries,
)
from mioe_curation.store.catalogue_store import Record
from mioe_curation.store.choice import Choice
from mioe_curation.store.log_exchange import MergeCounts
from mioe_curation.store.split_assignment import SEED_SETTING
from mioe_curation.store.subject_forms import set_forms
from mioe_curation.types import (
    STATUSES,
    ClassSummary,
    Decision,
    DecisionBatch,
    Fact,
    FactHistory,
    FilterOptions,
    InsertCounts,
    ProgressCallback,
    Status,
    SubjectSummary,
    ignore_progress,
)
from mioe_db.database import open_database, validate_path
from mioe_db.migrate import apply_migrations
from mioe_db.queries import facts, settings
from mioe_db.queries.facts import Filter
from mioe_db.schema_version import list_migrations, read_applied_versions
from mioe_db.sql import Connection, DatabaseError
from mioe_ontologies.common.atomic_write import write_file_atomically
from mioe_ontologies.common.garbage_collection import pause_garbage_collection
from mioe_ontologies.compact_dataset import CompactDataset
from mioe_ontologies.errors import InputError, NotFoundError
from mioe_ontologies.grammar.markers import NounForm
from mioe_ontologies.model import Attribute, BenchmarkClass, Catalogue, Claim, Subject, Template, Value

if TYPE_CHECKING:
    from mioe_curation.store.hierarchy_upgrade import HierarchyUpgrade
    from mioe_curation.store.template_upgrade import TemplateUpgrade

_ALL_FACTS = Filter()


@contextmanager
def _translate_database_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise InputError(str(error)) from error


def _list_ids(fact_ids: int | Sequence[int]) -> Sequence[int]:
    if not (ids := [fact_ids] if isinstance(fact_ids, int) else fact_ids):
        raise InputError("No fact ID was passed. `mioe conflicts` and `mioe facts` list the IDs.")
    return ids


class Workspace:
    """A workspace directory. Thread-safe; each operation locks the database only while it runs.

    A read-only workspace can be listed and exported. If its format is older, a temporary copy is migrated.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.paths = WorkspacePaths(self.path)
        if not self.exists(path):
            raise NotFoundError(
                f"{path} is not a workspace. Create one with `mioe init`, or specify another with -w."
            )
        with _translate_database_errors():
            self._database = open_database(self.paths.database)
            if self._database.is_read_only and not self._is_current_format():
                with self._database.create_temporary_copy() as self._database:
                    apply_migrations(self._database, catalogue_store.reassess_all_facts)
            else:
                apply_migrations(self._database, catalogue_store.reassess_all_facts)

    def _is_current_format(self) -> bool:
        with self._database.connect() as connection:
            return list_migrations().keys() <= read_applied_versions(connection, self._database.path)

    @staticmethod
    def exists(path: str | PathLike[str]) -> bool:
        return WorkspacePaths(Path(path)).database.is_file()

    @classmethod
    @pause_garbage_collection()
    def create(
        cls, path: str | PathLike[str], empty: bool = False, seed: int = 0, catalogue: Path | None = None
    ) -> Workspace:
        """Create a workspace from the directory `catalogue` (default: bundled). `empty` omits subjects and facts."""
        from mioe_ontologies.catalogue import load_catalogue  # rdflib is slow to import.

        initial_catalogue = load_catalogue(catalogue)
        if empty:
            initial_catalogue = Catalogue(
                initial_catalogue.classes,
                initial_catalogue.attributes,
                [template for template in initial_catalogue.templates if not template.subject],
            )
        return cls.create_from_catalogue(path, initial_catalogue, seed)

    @classmethod
    def create_from_catalogue(
        cls, path: str | PathLike[str], catalogue: Catalogue, seed: int = 0
    ) -> Workspace:
        """Create a workspace at `path` that contains only `catalogue`. `seed` determines the splits."""
        exists_error = InputError(f"{path} is already a workspace. Specify another directory with -w.")
        if cls.exists(path):
            raise exists_error
        with _translate_database_errors():
            validate_path(Path(path)).mkdir(parents=True, exist_ok=True)
        with (
            write_file_atomically(WorkspacePaths(Path(path)).database) as temporary_path,
            _translate_database_errors(),
        ):
            database = open_database(temporary_path)
            with database.create_file():
                apply_migrations(database)
                with database.open_transaction() as connection:
                    settings.set_setting(connection, SEED_SETTING, str(seed))
                    catalogue_store.store_catalogue(connection, catalogue, ignore_progress)
            if cls.exists(path):
                raise exists_error
        return cls(path)

    @property
    def studies_dir(self) -> Path:
        return self.paths.studies

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        with _translate_database_errors(), self._database.connect() as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Run the enclosed operations as one atomic write."""
        with _translate_database_errors(), self._database.open_transaction() as connection:
            yield connection

    @contextmanager
    def _open_read_transaction(self) -> Iterator[Connection]:
        with _translate_database_errors(), self._database.open_transaction(read_only=True) as connection:
            yield connection

    @contextmanager
    def _open_edit_transaction(self) -> Iterator[Connection]:
        """Run a write that may add the facts that imported decisions are waiting for."""
        with self.transaction() as connection:
            yield connection
            log_exchange.attach_pending_entries(connection)

    def get_setting(self, key: str) -> str | None:
        with self.connect() as connection:
            return settings.get_setting(connection, key)

    def set_setting(self, key: str, value: str) -> None:
        with self.transaction() as connection:
            settings.set_setting(connection, key, value)

    def store(self, catalogue: Catalogue, progress: ProgressCallback | None = None) -> InsertCounts:
        """Merge `catalogue`, compare its claims, and assign its new subjects and templates to splits."""
        with self._open_edit_transaction() as connection:
            return catalogue_store.store_catalogue(connection, catalogue, progress or ignore_progress)

    def load_catalogue(self) -> Catalogue:
        """Return all classes, attributes, templates and subjects, without claims."""
        with self.connect() as connection:
            return Catalogue(
                catalogue_store.read_records(connection, BenchmarkClass),
                catalogue_store.read_records(connection, Attribute),
                catalogue_store.read_records(connection, Template),
                catalogue_store.read_records(connection, Subject),
            )

    def load_catalogue_with_values(self) -> Catalogue:
        """Return the catalogue with one claim per fact, holding its curated values. Its source is the status."""
        catalogue = self.load_catalogue()
        catalogue.claims = [
            Claim(fact.axiom, fact.class_name, fact.subject, fact.attribute, fact.status, fact.values)
            for fact in self.facts(claims=False)
        ]
        return catalogue

    def find_templates(self, template_ids: Sequence[str]) -> list[Template]:
        """Return the templates whose `compute_template_id` is in `template_ids`, in that order."""
        with self.connect() as connection:
            return editing.find_templates(connection, template_ids)

    def add(self, record: Record) -> None:
        """Add a class, attribute, template or subject. Raise `InputError` if `record` already exists."""
        with self._open_edit_transaction() as connection:
            editing.add_record(connection, record)

    def replace[R: (BenchmarkClass, Attribute, Template, Subject)](self, old: R, new: R) -> None:
        """Replace the record `old` with `new`. A renamed record keeps its facts, decisions and split."""
        with self._open_edit_transaction() as connection:
            editing.replace_record(connection, old, new)

    def remove(self, record: Record) -> None:
        """Delete `record` with its facts and templates. `undo` does not restore it."""
        with self.transaction() as connection:
            editing.remove_record(connection, record)

    def set_subject_forms(
        self, axiom: str, class_name: str, names: Sequence[str] | None, form: NounForm | None
    ) -> list[Subject]:
        """Set the article and number of the subjects `names` (None: all) of a class. A `form` of None infers them."""
        with self.transaction() as connection:
            return set_forms(connection, axiom, class_name, names, form)

    def upgrade_templates(self, *, dry_run: bool = False, resplit: bool = False) -> "TemplateUpgrade":  # noqa: UP037 (for inspect.signature)
        """Replace outdated bundled and generated templates. `resplit` also splits all templates anew, by family."""
        from mioe_curation.store.template_upgrade import upgrade_templates  # rdflib is slow to import.

        with self._open_read_transaction() if dry_run else self.transaction() as connection:
            return upgrade_templates(
                connection, self.load_catalogue_with_values(), dry_run=dry_run, resplit=resplit
            )

    def upgrade_hierarchy(self, *, dry_run: bool = False) -> "HierarchyUpgrade":  # noqa: UP037 (for inspect.signature)
        """Give older bundled classes the catalogue's superclasses, disjointness and properties. Edits are kept."""
        from mioe_curation.store.hierarchy_upgrade import upgrade_hierarchy  # rdflib is slow to import.

        with self._open_read_transaction() if dry_run else self.transaction() as connection:
            return upgrade_hierarchy(connection, dry_run=dry_run)

    def set_value(
        self, subject: Subject, attribute: str, values: str | Sequence[str], reference: str
    ) -> DecisionBatch:
        """Record `values` as a curator decision, creating the fact if it has no claim."""
        with self.transaction() as connection:
            fact_id = editing.get_or_create_fact(connection, subject, attribute)
            log_exchange.attach_pending_entries(connection)
            return self.resolve(fact_id, Choice.from_values(values, reference))

    def list_classes(self) -> list[ClassSummary]:
        with self.connect() as connection:
            return summaries.list_classes(connection)

    def list_subjects(
        self, axiom: str | None = None, class_name: str | None = None, search: str = ""
    ) -> list[SubjectSummary]:
        with self.connect() as connection:
            return summaries.list_subjects(connection, axiom, class_name, search)

    def get_filter_options(self) -> FilterOptions:
        """Return the class, attribute, subject and source names that a `Filter` can match."""
        with self.connect() as connection:
            return summaries.get_filter_options(connection)

    def list_templates(self, axiom: str, class_name: str) -> list[Template]:
        """Return the templates of `class_name`, including the shared templates for its relations."""
        with self.connect() as connection:
            return summaries.list_templates(connection, axiom, class_name)

    def facts(
        self,
        fact_filter: Filter = _ALL_FACTS,
        *,
        limit: int | None = None,
        after: int = 0,
        claims: bool = True,
    ) -> list[Fact]:
        """Return the facts that match `fact_filter`, ordered by ID. To paginate, pass the last ID as `after`.

        `claims=False` omits the claims, and is several times faster.
        """
        with self.connect() as connection:
            return fact_reading.find_facts(connection, fact_filter, limit, after, claims)

    def list_fact_ids(self, fact_filter: Filter = _ALL_FACTS) -> list[int]:
        with self.connect() as connection:
            return facts.list_ids(connection, fact_filter)

    def get_fact(self, fact_id: int) -> Fact:
        with self.connect() as connection:
            return fact_reading.find_facts_by_id(connection, [fact_id])[0]

    def get_history(self, fact_id: int) -> FactHistory:
        with self.connect() as connection:
            return fact_reading.get_history(connection, fact_id)

    def count_facts_by_status(self, fact_filter: Filter = _ALL_FACTS) -> dict[Status, int]:
        with self.connect() as connection:
            status_counts = facts.count_by_status(connection, fact_filter)
        return {status: status_counts.get(status, 0) for status in STATUSES}

    def resolve(
        self,
        selection: Fact | int | Sequence[int] | Filter,
        choice: Choice,
        *,
        expected_count: int | None = None,
        reject_stale: bool = False,
    ) -> DecisionBatch:
        """Apply `choice` to a fact, to fact IDs, or to every applicable fact that matches a filter, as one batch.

        A `Fact` is decided on its own evidence hash, so it reopens immediately if a sync has changed the
        evidence. If `expected_count` is set and differs from the number of facts, raise `InputError` and decide
        nothing. With `reject_stale`, do the same if a `Fact` was decided after it was read.
        """
        with self.transaction() as connection:
            if reject_stale and isinstance(selection, Fact):
                review.check_not_stale(connection, selection)
            return review.decide_facts(
                connection, [selection] if isinstance(selection, int) else selection, choice, expected_count
            )

    def count_resolvable(self, fact_filter: Filter, choice: Choice) -> int:
        """Return the number of facts that `resolve(fact_filter, choice)` would decide."""
        return sum(choice.compute_outcome(fact) is not None for fact in self.facts(fact_filter))

    def undo(self) -> DecisionBatch | None:
        """Revert the last batch that was made in this workspace and return it, or return None if there is none."""
        with self.transaction() as connection:
            return review.undo_last_batch(connection)

    def list_recent_decisions(self, limit: int = 10) -> list[DecisionBatch]:
        with self.connect() as connection:
            return review.list_recent_batches(connection, limit)

    def flag(self, fact_ids: int | Sequence[int], note: str) -> DecisionBatch:
        """Flag facts with `note`, which replaces your earlier note. A flag changes neither status nor export."""
        with self.transaction() as connection:
            return review.flag_facts(connection, _list_ids(fact_ids), note)

    def unflag(self, fact_ids: int | Sequence[int]) -> DecisionBatch:
        """Clear every curator's flags on the facts."""
        with self.transaction() as connection:
            return review.unflag_facts(connection, _list_ids(fact_ids))

    def equate(self, fact: Fact | int, values: Sequence[str | Value] = ()) -> DecisionBatch:
        """Declare that two values of `fact` mean the same, and return the conflicts that this settles as a batch.

        The two then match in every attribute of that name, also in later claims. `values` names them by text or
        QID, and is optional if the sources differ on only two.
        """
        with self.transaction() as connection:
            if isinstance(fact, Fact):
                review.check_not_stale(connection, fact)
            else:
                fact = self.get_fact(fact)
            return equivalences.add_equivalence(connection, fact, equivalences.select_pair(fact, values))

    def preview_equate(self, fact: Fact, values: Sequence[str | Value] = ()) -> list[Fact]:
        """Return the conflicts that `equate(fact, values)` would settle."""
        with self.connect() as connection:
            return equivalences.list_settled_facts(connection, fact, equivalences.select_pair(fact, values))

    def list_equivalences(self) -> list[Decision]:
        """Return the equivalences that are in effect."""
        with self.connect() as connection:
            return equivalences.list_equivalences(connection)

    def remove_equivalence(self, entry_id: str) -> Decision:
        """Remove the equivalence with this `Decision.id`, whoever declared it. Its conflicts return to the queue."""
        with self.transaction() as connection:
            return equivalences.remove_equivalence(connection, entry_id)

    def export_decisions(self, path: str | PathLike[str]) -> int:
        """Write the decision log to `path` as sorted text, and return its number of entries.

        An existing file is replaced only if it is a log whose entries are all in this workspace.
        """
        with self._open_read_transaction() as connection:
            return log_exchange.export_log(connection, Path(path))

    def import_decisions(self, *paths: str | PathLike[str]) -> MergeCounts:
        """Merge the decision logs at `paths` atomically. Neither their order nor repetition affects the result."""
        with self.transaction() as connection:
            return log_exchange.import_logs(connection, list(map(Path, paths)))

    def preview_export(
        self,
        axioms: Sequence[str] | None = None,
        classes: Sequence[str] | None = None,
        *,
        verified_only: bool = False,
        fast_changing: bool = False,
    ) -> ExportPreview:
        """Return the counts of what `export` would write and omit, without writing files."""
        with self._open_read_transaction() as connection:
            options = ExportOptions(axioms, classes, verified_only, fast_changing)
            return select_rows(connection, options).build_preview()

    def export(
        self,
        output_directory: str | PathLike[str],
        axioms: Sequence[str] | None = None,
        classes: Sequence[str] | None = None,
        *,
        verified_only: bool = False,
        fast_changing: bool = False,
        progress: ProgressCallback | None = None,
        release: Release | None = None,
    ) -> ExportPreview:
        """Write the curated splits to `output_directory`, which must be absent, empty or an unedited export."""
        options = ExportOptions(axioms, classes, verified_only, fast_changing)
        with self._open_read_transaction() as connection:
            return writer.export_dataset(
                connection, Path(output_directory), options, progress or ignore_progress, release or Release()
            )

    def export_as(
        self,
        file_format: FileFormat,
        output_directory: str | PathLike[str] | None,
        axioms: Sequence[str] | None = None,
        classes: Sequence[str] | None = None,
        *,
        release: Release | None = None,
    ) -> FileExport:
        """Write the curated graph ("rdf"), or corrections for Wikidata ("mismatch-finder", "quickstatements").

        If `output_directory` is None, only count what would be written. Nothing is uploaded.
        """
        directory = None if output_directory is None else Path(output_directory)
        with self._open_read_transaction() as connection:
            return export_file(
                connection, file_format, directory, ExportOptions(axioms, classes), release or Release()
            )

    def load_dataset(
        self, axioms: Sequence[str] | None = None, classes: Sequence[str] | None = None
    ) -> CompactDataset:
        """Return the dataset that `freeze` would write, for `plan_study`. Nothing is written."""
        with self._open_read_transaction() as connection:
            return snapshots.load_dataset(connection, self.paths, ExportOptions(axioms, classes))

    def freeze(
        self,
        axioms: Sequence[str] | None = None,
        classes: Sequence[str] | None = None,
        progress: ProgressCallback | None = None,
        *,
        provisional: bool = False,
    ) -> Path:
        """Write a compact, immutable, content-addressed dataset for a study, and return its directory.

        A `provisional` dataset is deleted after a day, unless a study, modulation or run in this workspace
        references it.
        """
        with self._open_read_transaction() as connection:
            return snapshots.freeze_dataset(
                connection,
                self.paths,
                ExportOptions(axioms, classes),
                provisional,
                progress or ignore_progress,
            )
