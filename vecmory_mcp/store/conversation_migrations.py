"""The format of `conversations.db`, one numbered step at a time. A released step never changes."""

import sqlite3

from vecmory_mcp.store.database import script


def _count_turns(connection: sqlite3.Connection) -> None:
    """Every search needs their number, and counting them takes as long as the search."""
    connection.execute("CREATE TABLE tally AS SELECT count(*) AS turns FROM turns")
    connection.execute(
        "CREATE TRIGGER added AFTER INSERT ON turns BEGIN UPDATE tally SET turns = turns + 1; END"
    )
    connection.execute(
        "CREATE TRIGGER dropped AFTER DELETE ON turns BEGIN UPDATE tally SET turns = turns - 1; END"
    )


MIGRATIONS = (
    script(
        """CREATE TABLE turns (
               n INTEGER PRIMARY KEY AUTOINCREMENT, occasion UNIQUE, conversation, at, prompt,
               report, is_scripted, is_promising, import_id, logged_at,
               is_reflected DEFAULT 0, held_by DEFAULT '', held_until DEFAULT '');
           CREATE INDEX turns_by_conversation ON turns (conversation, n);
           CREATE INDEX turns_by_time ON turns (at);
           CREATE INDEX turns_by_age ON turns (logged_at);
           CREATE INDEX turns_to_reflect ON turns (n) WHERE NOT is_reflected;
           CREATE INDEX turns_in_brief ON turns (n, conversation, at, logged_at, is_scripted);
           CREATE VIRTUAL TABLE terms USING fts5 (
               of_prompt, of_report, detail=none, columnsize=0,
               tokenize="ascii tokenchars '=#./:-_'");
           CREATE VIRTUAL TABLE term_counts USING fts5vocab (terms, row);
           CREATE VIRTUAL TABLE term_uses USING fts5vocab (terms, instance);
           CREATE TABLE purged (occasion PRIMARY KEY, conversation, at) WITHOUT ROWID;
           CREATE TABLE identity AS SELECT hex(randomblob(8)) AS id"""
    ),
    _count_turns,
    script("ALTER TABLE purged ADD COLUMN place NOT NULL DEFAULT 0"),
    script(
        """ALTER TABLE turns ADD COLUMN branch NOT NULL DEFAULT '';
           ALTER TABLE turns ADD COLUMN worktree NOT NULL DEFAULT '';
           CREATE TABLE changed_files (path, turn, PRIMARY KEY (path, turn)) WITHOUT ROWID;
           CREATE INDEX changed_files_by_turn ON changed_files (turn)"""
    ),
)
