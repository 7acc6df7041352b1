"""The format of `activity.db`, one numbered step at a time. A released step never changes.

The steps are plain SQL: a hook creates this file, and has no time to import `sqlite-utils`.
"""

import sqlite3
from pathlib import Path

from vecmory_mcp.store import recalled
from vecmory_mcp.store.database import script

_FIRST_THREE = (
    script(
        """CREATE TABLE notes (session, name, value, at, PRIMARY KEY (session, name)) WITHOUT ROWID;
           CREATE TABLE acts (deed, memories, cause, characters, session, id UNIQUE, at);
           CREATE INDEX acts_by_time ON acts (at);
           CREATE TABLE recalled (memory PRIMARY KEY) WITHOUT ROWID;
           CREATE TABLE notices (text PRIMARY KEY)"""
    ),
    script("ALTER TABLE acts ADD COLUMN sentences NOT NULL DEFAULT '{}'"),
    script(
        """ALTER TABLE notes ADD COLUMN holds_text DEFAULT 0;
           UPDATE notes SET holds_text = 1 WHERE name LIKE 'text:%' OR name LIKE 'told:%';
           UPDATE notes SET name = substr(name, 6) WHERE name LIKE 'text:%'"""
    ),
)


def _fourth_format(connection: sqlite3.Connection) -> None:
    _complete_acts(connection)
    _move_recalled_to_its_file(connection)
    _name_the_state(connection)
    _add_dead_ends(connection)
    _add_work_record(connection)
    _add_firings(connection)
    _add_proposals(connection)
    _add_failed_calls(connection)
    connection.execute("DROP TABLE notes")


def _add_proposals(connection: sqlite3.Connection) -> None:
    _create(connection, proposals=("id", "change, is_answered"))


def _add_failed_calls(connection: sqlite3.Connection) -> None:
    script(
        """CREATE TABLE unread_passes (at TEXT, tool TEXT, line TEXT, folder TEXT, root TEXT);
           CREATE TABLE trait_passes (trait TEXT UNIQUE, at TEXT);
           CREATE TABLE trait_failures (
               trait TEXT, session TEXT, agent TEXT, at TEXT, cause TEXT, word TEXT, works TEXT,
               tool TEXT, line TEXT, folder TEXT, root TEXT, calls_left INTEGER, memory TEXT,
               UNIQUE (trait, session));
           CREATE INDEX awaiting_failures ON trait_failures (session, agent) WHERE calls_left"""
    )(connection)


def _add_work_record(connection: sqlite3.Connection) -> None:
    script(
        """CREATE TABLE work_runs (
               session TEXT, position INTEGER, began INTEGER, agent TEXT, turn TEXT, call TEXT,
               tool TEXT, line TEXT, folder TEXT, worktree TEXT, outcome TEXT, cause TEXT,
               is_hidden INTEGER, error TEXT, tail TEXT, at TEXT, UNIQUE (session, agent, call));
           CREATE INDEX work_runs_in_order ON work_runs (session, position);
           CREATE INDEX work_runs_by_age ON work_runs (at);
           CREATE TABLE work_changes (
               session TEXT, position INTEGER, agent TEXT, turn TEXT, call TEXT, worktree TEXT,
               path TEXT, before TEXT, after TEXT, by_tool INTEGER, at TEXT);
           CREATE INDEX work_changes_in_order ON work_changes (session, position);
           CREATE TABLE work_files (
               session TEXT, worktree TEXT, path TEXT, stamp TEXT, digest TEXT,
               is_awaited INTEGER, agent TEXT, turn TEXT, call TEXT, at TEXT,
               UNIQUE (session, worktree, path));
           CREATE TABLE work_trees (
               session TEXT, worktree TEXT, head TEXT, position INTEGER, at TEXT,
               UNIQUE (session, worktree));
           CREATE TABLE work_turns (
               session TEXT, turn TEXT, position INTEGER, at TEXT, UNIQUE (session, turn))"""
    )(connection)


def _add_firings(connection: sqlite3.Connection) -> None:
    script(
        """CREATE TABLE firings (
               session TEXT, turn TEXT, memory TEXT, kind TEXT, about TEXT, version TEXT,
               position INTEGER, file TEXT, lines TEXT, response TEXT, at TEXT,
               UNIQUE (session, turn, memory, kind, about));
           CREATE INDEX firings_by_memory ON firings (memory)"""
    )(connection)


def _complete_acts(connection: sqlite3.Connection) -> None:
    """In format 1, all the memories of an objection shared one sentence."""
    script(
        """ALTER TABLE acts RENAME COLUMN deed TO kind;
           DROP INDEX IF EXISTS acts_by_time;
           CREATE INDEX acts_by_time ON acts (at, kind, characters);
           UPDATE acts
           SET sentences = (SELECT json_group_object(value, cause) FROM json_each(memories))
           WHERE kind = 'objection' AND sentences = '{}';
           ALTER TABLE acts ADD COLUMN is_to_plan INTEGER NOT NULL DEFAULT 0"""
    )(connection)


def _move_recalled_to_its_file(connection: sqlite3.Connection) -> None:
    if ids := [id for (id,) in connection.execute("SELECT memory FROM recalled")]:
        path = Path(connection.execute("PRAGMA database_list").fetchone()[2])
        recalled.add(path.parent, ids)
    connection.execute("DROP TABLE recalled")


def _name_the_state(connection: sqlite3.Connection) -> None:
    """Not carried over: what lasts for a turn or a call, and what git can answer again."""
    _create(
        connection,
        turns=(
            "session, agent",
            "objected_in, is_plan_denied, has_report, report, report_turn, "
            "has_ended_without_report, orders, offer",
        ),
        breaches=("session, memory", "command, first_edit"),
        contexts=("session, agent", "answered, waiting_note"),
        shown=("session, agent, id, about", "is_sure"),
        conversations=("session", "is_unattended, turn_began_at, turn_ended_at, learned_from"),
        briefs=("session, agent", "fingerprint"),
        prompted_turns=("session, turn", ""),
        files_met=("session, file", ""),
        objections=("session, agent, memory", "claims, is_own_work"),
        stopped=("session, agent, memory, about", ""),
        failing_commands=("session, digest", "times"),
        failed_calls=("session, call", ""),
        callers=("call", "session"),
        told=("session, topic", "about"),
        offered=("memory", ""),
        latest_lessons=("origin, session", "memories"),
        postponed=("occasion", "actor, lessons"),
        git_answers=("question", "answer"),
    )
    script(
        """CREATE TEMP VIEW split AS
           SELECT *, substr(rest, 1, instr(rest, ':') - 1) AS agent,
               substr(rest, instr(rest, ':') + 1) AS id
           FROM (SELECT *, substr(name, 1, instr(name || ':', ':') - 1) AS kind,
               substr(name, instr(name, ':') + 1) AS rest FROM notes);
           INSERT INTO postponed
           SELECT rest, json_extract(value, '$.actor'), json_extract(value, '$.lessons'), at
           FROM split WHERE kind = 'postponed';
           INSERT INTO offered SELECT rest, at FROM split WHERE kind = 'offered';
           INSERT INTO told SELECT '', iif(kind = 'team', 'first pull', rest), value, at FROM split
           WHERE session = '' AND name IN (
               'candidates offered', 'reminded to share', 'team:first pull', 'told:log is off',
               'told:sync');
           INSERT INTO latest_lessons
           SELECT iif(name = 'just caught', 'prompt', 'reflection'), session, value, at
           FROM notes WHERE name IN ('just caught', 'just learned');
           INSERT INTO conversations
           SELECT session, max(name = 'unattended'), max(iif(name = 'turn began', value, NULL)),
               max(iif(name = 'turn ended', value, NULL)),
               max(iif(name = 'learned from', value, NULL)), max(at)
           FROM notes WHERE name IN ('unattended', 'turn began', 'turn ended', 'learned from')
           GROUP BY session;
           INSERT INTO briefs SELECT session, rest, value, at FROM split WHERE kind = 'brief';
           INSERT INTO prompted_turns SELECT session, rest, at FROM split WHERE kind = 'prompted';
           INSERT INTO failing_commands
           SELECT session, rest, CAST(value AS INT), at FROM split WHERE kind = 'failures';
           INSERT INTO files_met SELECT session, rest, at FROM split WHERE kind = 'met';
           INSERT INTO shown SELECT session, agent, id, '', 1, at
           FROM split WHERE kind = 'shown' AND NOT instr(id, ':') AND id != 'answered';
           INSERT INTO objections
           SELECT session, agent, id, max(iif(kind = 'claims', value, NULL)),
               max(kind = 'objected'), max(at)
           FROM split WHERE kind IN ('claims', 'objected') GROUP BY session, agent, id;
           DROP VIEW split"""
    )(connection)


def _add_dead_ends(connection: sqlite3.Connection) -> None:
    """Edits that were being followed are not carried over. Stored dead ends are in the store."""
    script(
        """CREATE TABLE tasks (session TEXT UNIQUE, at TEXT, text TEXT, turn INT, stage INT,
               prompt TEXT);
           CREATE TABLE attempts (session TEXT, at TEXT, checkout TEXT, path TEXT, stage INT,
               task TEXT, is_new_file INT, adds_lines INT, edited_at INT, edited_turn INT,
               tried TEXT, failed_at INT, failed_turn INT, command TEXT, error TEXT, occasion TEXT,
               last_read INT, edits BLOB);
           CREATE INDEX attempts_by_session ON attempts (session);
           CREATE INDEX failed_attempts ON attempts (at, session) WHERE failed_at;
           CREATE TABLE awaited_fixes (session TEXT, at TEXT, failure TEXT, failed_at INT,
               failed_turn INT, command TEXT, is_announced INT, paths TEXT, summary TEXT);
           CREATE TABLE second_tries (session TEXT, at TEXT, family TEXT, checkout TEXT,
               baseline TEXT, is_allowed INT, has_worked INT)"""
    )(connection)


def _name_the_whereabouts(connection: sqlite3.Connection) -> None:
    _create(
        connection,
        agent_folders=("session, agent", "folder, is_unattended"),
        call_folders=("root, arguments", "folder"),
        latest_folders=("root", "folder"),
    )
    script(
        """INSERT INTO agent_folders
           SELECT session, iif(name = 'unattended', '', substr(name, 8)) AS agent,
               max(iif(name = 'unattended', NULL, value)), max(name = 'unattended'), max(at)
           FROM notes WHERE name LIKE 'folder:%' OR name = 'unattended' GROUP BY session, agent;
           INSERT INTO latest_folders SELECT session, value, at FROM notes WHERE name = 'latest';
           DROP TABLE notes; DROP TABLE acts; DROP TABLE recalled; DROP TABLE notices"""
    )(connection)


def _create(connection: sqlite3.Connection, **tables: tuple[str, str]) -> None:
    """Each is given as its key and its other columns, and gets the column `at`."""
    for name, (key, others) in tables.items():
        columns = ", ".join(filter(None, [key, others, "at"]))
        connection.execute(f"CREATE TABLE {name} ({columns}, PRIMARY KEY ({key})) WITHOUT ROWID")


MIGRATIONS = (*_FIRST_THREE, _fourth_format)
WHEREABOUTS_MIGRATIONS = (*_FIRST_THREE, _name_the_whereabouts)
"""That file had the same format until its fourth."""
