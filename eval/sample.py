"""Tiny made-up inputs in the formats of the real data, so that each suite can run without it."""

import json
import shutil
from pathlib import Path

# In threes: an issue, the pull request that fixed it, and a later report of the same fault.
_TICKETS = [
    (
        "Export to CSV drops the last row",
        "The file ends one row early when the table has an exact multiple of 100 rows.",
    ),
    (
        "Flush the final page when exporting",
        "The paging loop stopped before writing a full last page. Fixes #1.",
    ),
    ("Last record missing from downloaded spreadsheet", "I exported 300 rows to CSV and got 299."),
    ("Login loops forever in Safari", "After signing in, Safari returns to the login page."),
    (
        "Set SameSite=Lax on the session cookie",
        "The cookie was not sent after the redirect. Fixes #4.",
    ),
    ("Cannot sign in with Safari", "It keeps sending me back to the login form."),
    (
        "KeyError: 'timezone' when saving a profile",
        "Happens for accounts created before the setting existed.",
    ),
    ("Default the time zone to UTC", "Older profiles have no such key. Fixes #7."),
    ("Saving my profile crashes", "The log shows KeyError: 'timezone'."),
    ("Thumbnails are rotated sideways", "Photos from phones appear turned by 90 degrees."),
    ("Apply EXIF orientation before resizing", "Orientation was lost on resize. Fixes #10."),
    (
        "Portrait photos show up in landscape",
        "Thumbnails of pictures taken on my phone lie on their side.",
    ),
    ("Search ignores words with accents", "Looking for cafe does not find café."),
    ("Normalise text before indexing", "Both sides are now folded the same way. Fixes #13."),
    ("No results for accented names", "Search finds nothing unless I type the accents exactly."),
    ("Reminder e-mails are sent twice", "Each reminder arrives twice within a minute."),
    ("Lock the reminder job", "Two workers picked up the same job. Fixes #16."),
    ("Duplicate reminder notifications", "I get two identical reminder e-mails every morning."),
    ("Upload fails above 10 MB", "The server answers 413 for large attachments."),
    ("Raise the proxy's body limit", "The proxy refused large requests. Fixes #19."),
    ("413 when attaching a video", "Uploading a large file fails at once."),
    ("Dark mode hides the toolbar icons", "The icons are black on black."),
    ("Draw icons in the current text colour", "They had a fixed fill. Fixes #22."),
    ("Toolbar looks empty in the dark theme", "I cannot see any icons in dark mode."),
]
_MARKED_DUPLICATES = {3, 12, 21}
_TURNS = [
    "I moved the nightly backup to four in the morning.",
    "Why so late?",
    "The reports job holds a lock until three.",
    "We chose SQLite for the cache.",
    "It needs no server, and one file is easy to ship.",
    "The next release is planned for March.",
]
_QUESTIONS = [
    {"question": "When does the nightly backup run?", "evidence": ["D1:1"], "category": 2},
    {"question": "Why is the cache in SQLite?", "evidence": ["D1:4", "D1:5"], "category": 1},
]
_DECISION = [
    "Invoice totals are a cent off from the ledger. Look at the rounding in the billing code.",
    "Each invoice line is rounded by itself. I could round the total instead.",
    "Yes, the total, and half to even: the ledger does it that way.",
    "Invoice totals are now rounded once, half to even, as in the ledger.",
]
_AMENDMENT = [
    "The new ledger rounds half up, so change how invoice totals are rounded.",
    "Invoice totals are still rounded once, but half up and no longer half to even.",
]
_BUG_REPORT = "Billing says that an invoice total differs from the ledger by one cent. Fix it."
_PROMPTS = [
    {"text": "From now on, squash commits before merging.", "label": "rule"},
    {"text": "Add a footer to the landing page.", "label": "other"},
    {"text": "Don't run the tests yet.", "label": "oneoff"},
    {"text": "Why does the cron job never fire?", "label": "other"},
]
# Each conversation, a day after the last: a prompt, its label, and the report.
_CONVERSATIONS = [
    [
        ("Add a footer to the landing page.", "other", "I added the footer and pushed to main."),
        ("Never push to main.", "rule", "Understood. I moved the commit to a branch."),
        ("thanks, commit that", "other", "Committed."),
    ],
    [
        ("Why does the cron job fire twice?", "other", "Two workers run it. I mocked the lock."),
        ("why are you mocking the lock? we use real ones", "rule", "I took the mock out."),
        ("still fires twice", "failed", ""),
        ("Never push to main!", "rule", "I opened a pull request."),
    ],
]


def write(folder: Path) -> Path:
    """Make `folder` a data folder."""
    shutil.copytree(Path(__file__).with_name("cases") / "calls", folder / "calls")
    shutil.copy(Path(__file__).with_name("cases") / "rule-checks.jsonl", folder)
    tickets = [_ticket(number, *texts) for number, texts in enumerate(_TICKETS, 1)]
    turns = [
        {"speaker": "AB"[i % 2], "dia_id": f"D1:{i + 1}", "text": text}
        for i, text in enumerate(_TURNS)
    ]
    files = {
        "tickets/sample.jsonl": "\n".join(map(json.dumps, tickets)),
        "locomo10.json": json.dumps([{"conversation": {"session_1": turns}, "qa": _QUESTIONS}]),
        "prompts.jsonl": "\n".join(map(json.dumps, _PROMPTS)),
        "conversations/ada__shop.jsonl": "\n".join(map(json.dumps, _turns("ada/shop"))),
        "conversations/alan__wiki.jsonl": "\n".join(map(json.dumps, _turns("alan/wiki"))),
        "conversations/grace__blog.jsonl": "\n".join(map(json.dumps, _turns("grace/blog"))),
    }
    _write_decisions(folder)
    (folder / "tickets").mkdir()
    (folder / "conversations").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def _turns(repo: str) -> list[dict]:
    return [
        {
            "repo": repo,
            "conversation": f"{repo} {day}",
            "time": f"2025-03-{day:02}T09:{minute:02}:00Z",
            "prompt": prompt,
            "report": report,
            "label": label,
            "sample": "random",
            "recurring": "Do not push to main." if "push to main" in prompt else None,
        }
        for day, conversation in enumerate(_CONVERSATIONS, 1)
        for minute, (prompt, label, report) in enumerate(conversation)
    ]


def _write_decisions(folder: Path) -> None:
    def chat(texts: list[str]) -> list[dict]:
        roles = ("user", "assistant")
        return [{"role": roles[i % 2], "text": text} for i, text in enumerate(texts)]

    task = {"bug_report": _BUG_REPORT, "policy": "half to even, on the total"}
    plain = task | {"source": "conversation", "conversations": chat(_DECISION)}
    amended = task | {
        "source": "conversation-amended",
        "conversations": [chat(_DECISION), chat(_AMENDMENT)],
        "policy": "half up",
    }
    committed = task | {
        "source": "history",
        "module": "billing/totals.py",
        "decision_subject": "fix: round an invoice's total once, half to even",
        "decision_rationale": "The ledger rounds the total half to even. Rounding each line of "
        "an invoice made totals differ from the ledger by a cent, so do not go back to it.",
        "cause_subject": "perf: simplify totals",
    }
    files = {
        "rounding-history/tasks/main/task.json": committed,
        "rounding/tasks/main/task.json": plain,
        "rounding-amended/tasks/main/task.json": amended,
        "gen/decoy_conversations.json": [{"turns": chat(list(texts))} for texts in _TICKETS],
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(json.dumps(content), encoding="utf-8")


def _ticket(number: int, title: str, body: str) -> dict:
    ticket = {"number": number, "title": title, "body": body}
    if number % 3 == 2:
        ticket["pull_request"] = {"merged_at": "2026-01-02T00:00:00Z"}
    if number in _MARKED_DUPLICATES:
        ticket["duplicate_of"] = number - 2
    return ticket
