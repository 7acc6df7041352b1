"""From format 2 to 3. Like every released migration this never changes."""

import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

_NEVER_SENT = """
    DELETE FROM team_memories WHERE id IN (
        SELECT memory FROM team_outbox JOIN operations USING (n) JOIN journal j ON j.n = entry
        WHERE type = 'added' AND way != 'team')"""
_ONCE_WITH_THE_TEAM = """
    INSERT INTO team_operations
    SELECT o.n, 0 FROM operations o JOIN journal j ON j.n = entry
    WHERE way = 'team' AND memory IN (SELECT id FROM team_memories)"""


def migrate(db: "Database") -> None:
    _share_by_consent(db)
    _bound_item_history(db)
    _delete_first_team_mirror(db)
    _add_checks(db)
    _index_origins(db)


def _index_origins(db: "Database") -> None:
    """The last two hold all that is read to count what was learned, so no row is looked up."""
    for index in (
        "idx_author ON memories (author) WHERE author IS NOT NULL",
        "idx_additions ON operations (entry, n, memory, type) WHERE type = 'added'",
        "idx_first_versions ON memories (id, state, kind, source, author, family) "
        "WHERE family = id",
    ):
        db.execute(f"CREATE INDEX {index}")


def _add_checks(db: "Database") -> None:
    for name in ("avoid_pattern", "requires", "before", "check_paths"):
        db.execute(f"ALTER TABLE memories ADD COLUMN {name} INTEGER")
    for name in ("avoid_pattern", "requires"):
        db.execute(f"CREATE INDEX idx_{name} ON memories ({name}) WHERE {name} IS NOT NULL")


def _share_by_consent(db: "Database") -> None:
    """What waited in the outbox is judged anew, and the next sync reads what the team has."""
    db.table("journal").add_column("person", str)
    db.table("team_memories").add_column("is_in_doubt", int)
    db.create_table("team_operations", {"n": int, "is_there": int}, pk="n")
    db.execute("CREATE INDEX idx_not_there ON team_operations (n) WHERE NOT is_there")
    db.create_table("team_answers", {"entry": str}, pk="entry")
    db.execute("CREATE INDEX idx_proposals ON operations (n) WHERE type = 'proposed'")
    db.execute(_NEVER_SENT)
    db.execute(_ONCE_WITH_THE_TEAM)
    db.table("team_outbox").drop()
    for (saved,) in db.execute("SELECT value FROM meta WHERE name = 'team'").fetchall():
        progress = json.loads(saved)
        kept = {name: progress[name] for name in ("target", "project", "last_sync")}
        db.execute("UPDATE meta SET value = ? WHERE name = 'team'", [json.dumps(kept)])


def _bound_item_history(db: "Database") -> None:
    """An item's operations may be deleted, and then an entry that has none left."""
    refuse = "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"
    for statement in (
        "DROP TRIGGER operations_no_delete",
        "DROP TRIGGER journal_no_delete",
        f"""CREATE TRIGGER operations_no_delete BEFORE DELETE ON operations
            WHEN old.type != 'put' {refuse}""",
        f"""CREATE TRIGGER journal_no_delete BEFORE DELETE ON journal
            WHEN EXISTS (SELECT 1 FROM operations WHERE entry = old.n) {refuse}""",
        "CREATE INDEX idx_items_expires ON items (expires) WHERE expires IS NOT NULL",
    ):
        db.execute(statement)


def _delete_first_team_mirror(db: "Database") -> None:
    """Format 1 kept a copy of the team's branch outside the cache, where no purge looks."""
    path = Path(db.execute("PRAGMA database_list").fetchone()[2])
    if path.name == "memory.db":
        shutil.rmtree(path.with_name("team-git"), ignore_errors=True)
