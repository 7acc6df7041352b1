"""Secrets as people and tools word them, and harmless text that is worded much the same."""

import json
import sqlite3
from contextlib import closing

import pytest

from eval import secrets
from eval.__main__ import main
from tests.support import Conversation, vecmory
from vecmory_mcp import home
from vecmory_mcp.redaction import MARK, redact

PASSWORD = "Tiger" + "4821xq!"
KEY = "3f9a1c7e" * 2 + "b2d4068e" * 2
EXACT = [
    ("I changed the db password to {}", PASSWORD),
    ("password for staging: {}", PASSWORD),
    ("the pw is {}, as before.", PASSWORD),
    ("user: admin pass: {}", PASSWORD),
    ("Log in with qa@example.com / {} and open the cart.", PASSWORD),
    ("İİİ 数据库密码是{}。请连接", PASSWORD),
    ("page.fill('#password', '{}')", PASSWORD),
    ("| User | Password |\r\n|---|---|\r\n| app2000 | `{}` |\r\n", PASSWORD),
    ("the password is {}", "maple-otter-lantern"),
    ("The password to the vault is {}.", "maple-otter-lantern"),
    ("We changed Ann's wifi password for guests to {}", "maple-otter-lantern"),
    ("I set the passphrase to {} last week.", "Maple-Otter-Lantern-Drifted"),
    ("Here's the Datadog key: {}", KEY),
    ("Cookie: theme=dark; sid={}", KEY),
    ("Set-Cookie: sid={}; Path=/account/v2; HttpOnly", KEY),
    ("client-key-data: {}", KEY * 40),
    ('{{"auth": "{}"}}', KEY),
    ("kind: Secret\ndata:\n  url: {}\n---\nkind: ConfigMap\ndata:\n  mode: fast\n", KEY),
]
HARMLESS = [
    'Rename the label to "Password:"',
    "The password field is disabled.",
    "The password is wrong.",
    "The password is required, and the username is optional.",
    "Switch the password hashing to argon2id.",
    "Move the password check to auth2.ts",
    "I changed the password rules in PROJ-1234",
    "The password reset broke in v2.14.1",
    "The password bug is in commit 3f2a9c1d",
    "password reset emails take 1500ms",
    "Send the password to Auth0",
    "Store the password in 1Password",
    "The token was added in 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "The key commit is 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "The token fix is 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "cache key: 9fceb02d0ae598e95dc970b74767f19372d61af8",
    'sessionId: "550e8400-e29b-41d4-a716-446655440000"',
    "The idempotency key is 550e8400-e29b-41d4-a716-446655440000",
    '{"key": "550e8400-e29b-41d4-a716-446655440000"}',
    "The key is TestResolveHTTP2ConnectionPoolV3",
    "the token is parsed by parseJWTFromHTTPHeaderV2",
    "The login page breaks on Safari17 and iPhone15",
    "The password input is broken on Chrome120",
    "Sign in with Google and OAuth2",
    "Log in with GitHub and check step2b",
    "Pin the version to 2024",
    "Set the password minimum to 1000",
    "All tests pass: suite42",
    "Make the password prompt use PasswordInput2",
    "await page.fill('#password', process.env.PASSWORD)",
    "await page.fill('#password-hint', 'my first pet')",
    "await page.fill('#passenger', 'Ada Lovelace')",
    "await page.fill('#passport', 'unknown')",
    'login("admin", "viewer")',
    "Cookie: theme=dark; lang=en-GB",
    "Set-Cookie: sid=${token}; Path=/account/settings",
    '"auth": "required"',
    '"auth": "oauth2"',
    "Password: 8-64 characters",
    'Set the password field\'s type to "text"',
    "ownerPrivateKey: Uint8Array,",
    "--source-token ...\\n  --target-token ...\\n",
    "http://app:***@localhost/db",
    "The password is managed by Keycloak.",
    "The password is public.",
    "The password is case-sensitive.",
    "The password is out-of-date.",
    "The password is not-yet-set.",
    "Add the password to user-login-form.tsx",
    "Send the password to auth-service-prod over TLS.",
    "Move the database password to aws-secrets-manager.",
    "Never log passwords to cloud-watch-logs",
    "password_hash = sha256sum",
    "the password column is varchar255",
    "login fails with error E11000",
    "login fails with HTTP401",
    "// Token usage is counted from the log (since FirstScriptLineOfRun)",
    "Make the tests pass (pull#4821)",
    'echo "${{ secrets.GITHUB_TOKEN }}" | docker login --password-stdin',
    '"username=" + username + "\\npassword=" + password + "\\n"',
    "userPrivateKey: auth.keypair!.privateKey,",
    "Get an API key: https://example.com/v2/keys",
    "| Test | Pass |\n|---|---|\n| login | 12/12 |",
]


@pytest.mark.parametrize(("form", "secret"), EXACT, ids=[form for form, _ in EXACT])
def test_the_secret_goes_and_the_words_around_it_stay(form, secret):
    assert redact(form.format(secret)) == form.format(MARK)
    assert redact(form.format(MARK)) == form.format(MARK)


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_of_passwords_and_keys_stays(text):
    assert redact(text) == text


def test_no_wording_lets_more_than_a_rare_secret_through():
    missed = [case.wording for case in secrets.cases("secrets.txt") if case.is_missed]
    assert len(missed) <= 15
    assert [wording for wording in missed if missed.count(wording) > 2] == []


def test_the_suite_counts_the_cuts_in_real_texts_and_writes_them_out(tmp_path, capsys):
    rows = [
        {"kind": "call", "input": {"command": f"db --password {PASSWORD}"}, "output": "ok"},
        {"kind": "call", "input": {"command": "make"}, "output": ""},
    ]
    (tmp_path / "calls").mkdir()
    (tmp_path / "calls" / "shop.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    main(["secrets", "--data", str(tmp_path), "--out", str(tmp_path)])
    assert "| tool input | 2 | 1 |" in capsys.readouterr().out
    assert (tmp_path / "secrets-cuts.txt").read_text("utf-8") == f"1 db --password «{PASSWORD}»\n"


def test_a_typed_secret_reaches_neither_the_disk_nor_the_model(project, llm):
    chat = Conversation(project)
    for form, secret in EXACT:
        chat.prompt(f"Always use staging from now on.\n{form.format(secret)}")
        chat.report(f"Noted.\n{form.format(secret)}")
    llm.teaches()
    vecmory("reflect")

    written = b"".join(file.read_bytes() for file in home.data_folder().glob("projects/*/*.*"))
    for kept in (written.decode(errors="replace").lower(), str(llm.calls).lower()):
        assert "staging" in kept
        assert "4821xq" not in kept
        assert KEY not in kept


def test_a_secret_that_was_logged_before_it_was_recognised_is_kept_from_the_model(project, llm):
    chat = Conversation(project)
    for _ in range(2):
        chat.prompt("Note that down: the pw is SOON, and staging is slow.")
        chat.report("I will remember that the pw is SOON.")
    [log] = home.data_folder().glob("projects/*/conversations.db")
    with closing(sqlite3.connect(log)) as database, database:
        database.execute(
            "UPDATE turns SET prompt = replace(prompt, 'SOON', :secret),"
            " report = replace(report, 'SOON', :secret)",
            {"secret": PASSWORD},
        )
    llm.teaches()
    vecmory("reflect")

    assert f"the pw is {MARK}" in str(llm.calls)
    assert PASSWORD not in str(llm.calls)
