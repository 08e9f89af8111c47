import shutil

import duckdb
import pytest

from mioe_curation import Choice, Workspace
from mioe_db import schema_version
from support.workspaces import add_conflict, get_fact_state


@pytest.fixture
def next_migration(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(
        schema_version, "MIGRATIONS", shutil.copytree(schema_version.MIGRATIONS, tmp_path / "migrations")
    )
    return schema_version.MIGRATIONS / "900_next.sql"


def test_migration_creates_restorable_backup(workspace, next_migration, tmp_path):
    add_conflict(workspace)
    next_migration.write_text("CREATE TABLE novelty (x INTEGER); DELETE FROM facts")
    assert Workspace(workspace.path).facts() == []
    next_migration.unlink()
    (backup,) = workspace.path.glob("*.backup")
    backup.replace(workspace.path / "workspace.duckdb")
    restored = Workspace(workspace.path)
    assert restored.get_fact(1).status == "conflict"
    restored.resolve(1, Choice.from_source("infobox"))
    assert get_fact_state(restored.get_fact(1)) == ("decided", ["Borland"])


def test_migration_failure_rolls_back_all_steps(workspace, next_migration):
    next_migration.write_text("DROP TABLE subjects")
    (failing_migration := next_migration.with_name("901_last.sql")).write_text("SELECT error('no')")
    with pytest.raises(duckdb.Error):
        Workspace(workspace.path)
    next_migration.unlink()
    failing_migration.unlink()
    assert len(Workspace(workspace.path).list_subjects()) == 20
