"""The conversation log: each prompt and final report, from which memories are distilled.

It has a file of its own, which no export, backup or journal entry includes.
"""

from pathlib import Path

from vecmory_mcp import clock
from vecmory_mcp.records import Turn
from vecmory_mcp.store.database import Database, script

FILE_NAME = "conversations.db"

_MIGRATIONS = (
    script(
        """CREATE TABLE turns (
               n INTEGER PRIMARY KEY AUTOINCREMENT, occasion UNIQUE, conversation, at, prompt,
               report, is_scripted, is_promising, import_id, logged_at,
               is_reflected DEFAULT 0, held_by DEFAULT '', held_until DEFAULT '');
           CREATE INDEX turns_by_conversation ON turns (conversation, n);
           CREATE INDEX turns_to_reflect ON turns (n) WHERE NOT is_reflected"""
    ),
)
TURN_COLUMNS = "occasion, conversation, at, prompt, report, is_scripted, is_promising"
"""In the order of `Turn`'s fields."""


class Conversations:
    def __init__(self, folder: Path, patience: float) -> None:
        self.db = Database(folder / FILE_NAME, _MIGRATIONS, patience, durable=False)

    def close(self) -> None:
        self.db.close()

    def add(self, turn: Turn, import_id: str | None = None) -> bool:
        """Log a turn, and say whether its occasion is new."""
        return bool(
            self.db.run(
                f"""INSERT OR IGNORE INTO turns ({TURN_COLUMNS}, import_id, logged_at)
                    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                turn.occasion,
                turn.conversation,
                turn.at,
                turn.prompt,
                turn.report,
                turn.is_scripted,
                turn.is_promising,
                import_id,
                clock.now(),
            )
        )

    def add_report(self, conversation: str, report: str) -> None:
        """It answers the conversation's latest prompt, in place of any earlier report."""
        self.db.run(
            """UPDATE turns SET report = ?
               WHERE n = (SELECT max(n) FROM turns WHERE conversation = ?)""",
            report,
            conversation,
        )
