"""Every credential here is made up at run time, so that no scanner flags this file."""

import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vecmory_mcp.redaction import MARK, clip, redact

HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + string.digits


def noise(length, letters=string.ascii_letters + string.digits):
    return "7" + "".join(random.Random(length).choices(letters, k=length - 1))


def pem(edge, kind="RSA "):
    return f"-----{edge} {kind}PRIVATE KEY-----"


TOKENS = {
    "GitHub": "ghp_" + noise(36),
    "GitHub, fine-grained": "github_pat_" + noise(22) + "_" + noise(59),
    "GitLab": "glpat-" + noise(20),
    "AWS": "AKIA" + noise(16, UPPER),
    "Anthropic": "sk-ant-" + "api03-" + noise(90),
    "OpenAI": "sk-proj-" + noise(100),
    "OpenAI, older": "sk-" + noise(48),
    "Hugging Face": "hf_" + noise(34),
    "Stripe": "sk_live_" + noise(24),
    "Stripe webhook": "whsec_" + noise(32),
    "Slack": "xoxb-" + noise(12, string.digits) + "-" + noise(24),
    "Google": "AIza" + noise(35),
    "Google OAuth": "ya29." + noise(60),
    "npm": "npm_" + noise(36),
    "PyPI": "pypi-Ag" + noise(70),
    "Docker": "dckr_pat_" + noise(27),
    "DigitalOcean": "dop_v1_" + noise(64, HEX),
    "SendGrid": "SG." + noise(22) + "." + noise(43),
    "Twilio": "SK" + noise(32, HEX),
    "Vault": "hvs." + noise(90),
    "Atlassian": "ATATT3" + noise(180),
    "age": "AGE-SECRET-KEY-1" + noise(58, UPPER),
    "Telegram": noise(10, string.digits) + ":AA" + noise(33),
    "JWT": "eyJ" + noise(30) + ".eyJ" + noise(50) + "." + noise(43),
}
PASSWORD = "hunter" + "2x!9"
ASSIGNED = [
    *(
        (form, PASSWORD)
        for form in [
            "postgres://app:{}@db.example.com:5432/app",
            "redis://:{}@localhost",
            "smtp://me@example.com:{}@mail.example.com",
            "DB_PASSWORD={}",
            "export DB_PASS='{}' && make",
            'password = "{}"',
            'password: str = "{}"',
            '{{"password": "{}", "user": "app"}}',
            '{{\\"password\\": \\"{}\\"}}',
            "  password: {}\n  port: 5432",
            "**Password:** {}",
            "Server=db;Pwd={};Database=app",
            "<password>{}</password>",
            "The admin password is {}.",
            "The password for the staging database is {}, as before.",
            "La contraseña es {}",
            "psql --password {} -h db",
            "mysql -u root -p{} app",
            "curl -u admin:{} https://example.com",
            "sshpass -p '{}' ssh db",
            "docker login -u app -p {}",
            "- name: DB_PASSWORD\n  value: {}\n- name: DB_HOST",
            '- name: DB_PASSWORD\r\n  value: "{}"',
            '{{"name": "DB_PASSWORD", "value": "{}"}}',
            '<add key="DbPassword" value="{}" />',
            "<name>db.password</name>\n<value>{}</value>",
            "ParameterKey=DbPassword,ParameterValue={} --yes",
            "aws ssm put-parameter --name /db/password --value {}",
            "password: |\n  {}\nport: 1",
            'const password =\n  "{}";',
            "define('DB_PASSWORD', '{}');",
            'os.getenv("DB_PASSWORD", "{}")',
            'source.setPassword("{}");',
            'get(url, auth=("app", "{}"))',
            "az login --service-principal -u app -p {} --tenant t",
            "az login \\\n  -u app \\\n  -p {}",
            "sqlcmd -S db -U sa -P {}",
            "mongosh -u app -p {}",
            "rabbitmqctl add_user app {}",
            "gh secret set DEPLOY --body {}",
            "npm config set //example.com/:_authToken {}",
            "port 6379\nrequirepass {}",
            'variable "db_password" {{\n  type = string\n  default = "{}"\n}}',
            "- value: {}\n  name: SMTP_PASSWORD",
            "keytool -list -storepass {}",
            "echo {} | docker login --password-stdin",
            "curl https://example.com \\\n  -u admin:{}",
            "curl -s \\\r\n  -H 'Accept: */*' \\\r\n  --user=admin:{}",
            "psql --password \\\n  {}",
            "CREATE USER 'app'@'%' IDENTIFIED BY '{}';",
            "alter user app identified with caching_sha2_password by '{}'",
            "app:{}@tcp(db:3306)/shop",
            "DSN=app:{}@unix(/run/db.sock)/shop",
            "app:{}@db.internal:5432/shop",
        ]
    ),
    ("PGPASSWORD={} psql", "swordfish"),
    ("password: {}", "swordfish"),
    ("create role app with password '{}';", "swordfish"),
    ("define('DB_PASSWORD', '{}');", "swordfish"),
    ("DB_PASSWORD={}", "Xk9[i7FlaZ7Vt0"),
    ("DB_PASSWORD={}", "Winter(2031)!"),
    ("DB_PASSWORD={}", "open[sesame1"),
    ("DB_PASSWORD={}", "{q7Lm}x2Zp(9)"),
    ("DB_PASSWORD={}", "q7Lm'x2Zp9"),
    ('password = "{}"', "correct horse battery staple"),
    ('password = "{}"', "$ecr3t!x"),
    ('password = "{}"', "(9x!kq2"),
    ('password = "{}"', 'a9\\"b7c8'),
    ("mysql://app:{}@db/app", "p@ss/w:rd"),
    ("mysql://app:{}@db/app", noise(900)),
    ("https://{}@example.com/repo.git", noise(40, HEX)),
    ("https://example.com/a?api_key={}&page=2", noise(32)),
    ("https://example.com/a?sv=1&sig={}", noise(44)),
    ("https://hooks.slack.com/" + "services/{}", "T0A/B0B/" + noise(24)),
    ("aws_secret_access_key = {}", "/" + noise(39)),
    ('os.environ["API_KEY"] = "{}"', noise(32)),
    ("MAPS_KEY={}", noise(32)),
    ("Authorization: Bearer {}", noise(40)),
    ("Authorization: Basic {}", "dXNlcjpwYXNz"),
    ("token={} next", noise(3_000)),
    ('token = "{}" next', noise(3_000)),
]
ORDINARY = [
    "Fixed in " + noise(40, HEX) + ".",
    "sha256:" + noise(64, HEX),
    "Request 550e8400-e29b-41d4-a716-446655440000 failed.",
    "All tests pass: 3f2a9c1",
    "The second pass " + noise(40, HEX) + " is quicker.",
    "--- PASS: TestLogin_2fa (0.01s)",
    "SyntaxError: Unexpected token: 'identifier'",
    "MAX_TOKEN=4096",
    "token = request.headers.get('Authorization')",
    "password = getpass()",
    "connect(user=user, password=user_input)",
    "client(token=token).close()",
    "The --password option is unsafe.",
    "self.password = password",
    "def login(password: str, token: Optional[str] = None):",
    "const apiKey = process.env.API_KEY;",
    'api_key = os.environ["API_KEY"]',
    "password: ${{ secrets.DB_PASSWORD }}",
    "PASSWORD=$DB_PASSWORD",
    "API_KEY=<your key>",
    "postgres://app:${PASSWORD}@db/app",
    "http://localhost:3000/@vite/client",
    "ssh://git@example.com:team/repo@v1",
    "PWD=/home/app",
    "CACHE_KEY=user_profile",
    "PRIMARY_KEY = 'id'",
    "The password is stored in the vault, and the token is short-lived.",
    "Use Bearer authentication.",
    "Use the task-admin-permissions-overview page.",
    "if password == expected_value:",
    "-----BEGIN PUBLIC KEY-----",
    "The password is SHA-256 hashed.",
    "The password is argon2id, and the token is base64url-encoded.",
    "The password is 12-128 characters long.",
    "fetch(url, { credentials: 'same-origin' })",
    "The trace shows <private> frames because symbols are stripped.",
    "Wrap it in `<private>` and `</private>` to hide it.",
    "The console prints <private> instead of the host.",
    'Search the log for "<private>" first.',
    "connect host=<private> port=443",
    "fn load() -> Vec<Private> { todo!() }",
    "password = b64decode(settings[0])",
    "password = read_secret(\n    path)",
    'require("DB_PASSWORD", "DB_HOST")',
    'fields = ("password", "email_address")',
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:",
    "password:\n  type: string",
    "Each row is identified by 'id' in the table.",
    "MAPS_API_KEY=mk-your-own-key, or DEPLOY_TOKEN=dep_...",
    "See [the token guide](https://example.com/v2/tokens).",
    "make -C `pwd` --jobs=16",
    "Redis ignores requirepass when an ACL file is given.",
    'variable "token_lifetime" {\n  default = "15m"\n}',
    "gh pr create --body 'Rotate the secret'",
    "az login && mkdir -p build/out",
    "docker run --name login -p 8080:80 app",
    "curl example.com\nsort -u a:b",
    "\x1b[32mpassed\x1b[0m in 2 s",
]


@pytest.mark.parametrize("name", TOKENS)
@pytest.mark.parametrize("form", ["{}", "Use {}.", '"{}"', "a\\n{} b", "q=x%20{}&b", "in_{}, ok"])
def test_a_well_known_token_is_cut_out_exactly(name, form):
    assert redact(form.format(TOKENS[name])) == form.format(MARK)


@pytest.mark.parametrize(("form", "secret"), ASSIGNED, ids=[form for form, _ in ASSIGNED])
def test_a_value_in_a_telling_place_is_cut_out(form, secret):
    expected = form.format(MARK)
    assert redact(form.format(secret)) in (expected, expected.replace("'", ""))


@pytest.mark.parametrize("text", ORDINARY)
def test_hashes_ids_code_and_prose_survive(text):
    assert redact(text) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n"])
@pytest.mark.parametrize("kind", ["", "RSA ", "OPENSSH ", "ENCRYPTED "])
def test_a_private_key_goes_whole(kind, newline):
    key = newline.join([pem("BEGIN", kind), noise(64), noise(9), pem("END", kind)])
    assert redact(f"Before {key} after") == f"Before {MARK} after"


def test_a_private_key_without_its_last_line_goes_too():
    key = "\n".join([pem("BEGIN"), "Proc-Type: 4,ENCRYPTED", "", noise(64), noise(63)])
    assert redact(f"{key}\nand so on") == f"{MARK}\nand so on"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a <private>b\nc</private> d <PRIVATE>e</Private> f", "a {0} d {0} f"),
        ("a <private>b <private>c</private> d</private> e", "a {0} e"),
        ("a </private> b <private>never closed", "a </private> b {0}"),
    ],
)
def test_private_spans_go(text, left):
    assert redact(text) == left.format(MARK)


@given(st.text(), st.sampled_from(list(TOKENS.values())), st.text())
def test_no_surrounding_text_hides_a_token(before, token, after):
    assert token[-12:] not in redact(f"{before} {token} {after}")


@given(st.lists(st.sampled_from([*ORDINARY, *(f.format(s) for f, s in ASSIGNED)]) | st.text()))
def test_redacting_twice_changes_nothing_more(lines):
    once = redact("\n".join(lines))
    assert redact(once) == once


@given(st.uuids(), st.binary(min_size=20, max_size=20))
def test_any_uuid_or_commit_hash_survives(uuid, commit):
    text = f"Job {uuid} broke at {commit.hex()} ({commit.hex()[:7]})."
    assert redact(text) == text


@pytest.mark.parametrize("form", ["DB_PASSWORD={}", "password: {}", "az login -p {}"])
def test_nearly_every_random_password_with_brackets_goes(form):
    draw = random.Random(0)
    letters = string.ascii_letters + string.digits + "()[]{}<>!#%*+-_"
    passwords = ["".join(draw.choices(letters, k=14)) for _ in range(1_000)]
    assert sum(each[3:11] in redact(form.format(each)) for each in passwords) <= 10


@pytest.mark.parametrize("disguise", ["\x1b[1;32m", "\\u001b[0m", "\u200b", "\U000e0041"])
def test_colour_codes_and_invisible_characters_hide_no_secret(disguise):
    token = TOKENS["GitHub"]
    assert redact(f"password{disguise}: {disguise}{PASSWORD}") == f"password: {MARK}"
    assert redact(token[:9] + disguise + token[9:]) == MARK


def test_a_tag_that_is_spoken_of_does_not_stop_a_real_one():
    text = "It shows <private> frames. <private>Zanzibar</private> Fix it."
    assert redact(text) == f"It shows <private> frames. {MARK} Fix it."


@pytest.mark.parametrize(
    "text",
    [
        "Ship it <private> the buyer is Zanzibar",
        "Send it to <private>Zanzibar",
        "Send it to <private> our buyer Zanzibar",
        "Rename the <private> deal with Zanzibar",
        "Fix the form <private> for Zanzibar only",
        "Move it <private> in May we buy Zanzibar",
        "Use <private>: Zanzibar",
        "The page shows <private> our bid for Zanzibar",
        "Read it<private> section 4 names Zanzibar",
        "Sign with (<private> the firm Zanzibar",
    ],
)
def test_a_tag_left_open_by_mistake_still_hides_the_rest(text):
    assert "Zanzibar" not in redact(text)


@pytest.mark.parametrize("lines", [150, 5_000])
@pytest.mark.parametrize("edges", [("<private>", "</private>"), (pem("BEGIN"), pem("END"))])
def test_a_passage_that_opens_in_the_clipped_middle_is_not_kept(edges, lines):
    filler = "Plain words.\n" * lines
    text = filler + edges[0] + "\nZanzibar" * lines + f"\n{edges[1]} The end."
    assert clip(text, 2_000).endswith(f"{MARK} The end.")
    assert "Zanzibar" not in clip(text, 2_000)


@pytest.mark.parametrize("middle", [300, 9_000])
def test_no_cut_leaves_part_of_a_secret(middle):
    secret = "mysql://app:Qz7Qz7Qz7Qz7Qz7Qz7@db "
    for shift in range(len(secret)):
        padding = " " * shift
        clipped = clip(padding + secret * (middle // 20) + padding, 200)
        assert "Qz" not in clipped
        assert len(clipped) <= 200
