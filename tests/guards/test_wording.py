import pytest

from vecmory_mcp.guards import checks


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Never run `terraform apply`.", ("terraform apply", None)),
        ("Never use pip install in this repo, use uv add.", ("pip install", None)),
        ("We use pnpm here, not npm.", ("npm", None)),
        ("Never run `make` without `SDL=1`.", ("make", "SDL=1")),
        ("Never edit anything under vendor/.", ("vendor/", None)),
        ("Nunca uses npm.", ("npm", None)),
        ("Never use `any`.", (None, None)),
        ("Never run `terraform apply` on production.", (None, None)),
        ("When the tests fail, never run git commit.", (None, None)),
        ("Never run git push, unless I ask.", (None, None)),
        ("Always run `make lint`.", (None, None)),
        ("NEVER USE NPM", ("npm", None)),
        ("Never use pytest fixtures.", (None, None)),
        ("Never use npm. Except in the docs folder.", (None, None)),
        ("En producción nunca uses npm.", (None, None)),
        ("Never change v1.2.", (None, None)),
        ("Never use npm instead of pnpm.", ("npm", None)),
        ("Don't use `yarn` rather than `pnpm`.", ("yarn", None)),
        ("Stop using pip instead of uv", ("pip", None)),
        ("Nunca uses npm en vez de pnpm.", ("npm", None)),
        ("Never, ever, use npm instead of pnpm.", (None, None)),
        ("You should not just use npm instead of pnpm.", (None, None)),
        ("It is a mistake to use npm instead of pnpm.", (None, None)),
        ("You always use npm instead of pnpm.", (None, None)),
        ("Never: use npm instead of pnpm.", (None, None)),
        ("Never stop using pnpm.", (None, None)),
        ("Nobody should use npm instead of pnpm.", (None, None)),
        ("None of us should use pip rather than uv.", (None, None)),
        ("You never run pytest.", (None, None)),
        ("Use pnpm instead of npm.", ("npm", None)),
        ("No, use pnpm, not npm.", ("npm", None)),
        ("Always use `uv` instead of `pip` for installing packages", ("pip install", None)),
        ("Prefer **pnpm** over npm or yarn for package management.", ("npm, yarn", None)),
        ("IMPORTANT: in this repo use pnpm instead of npm", ("npm", None)),
        ("Don't commit and never run `git push`.", ("git push", None)),
        ("Use pnpm (not npm).", ("npm", None)),
        ("Use `uv` instead of `pip` for the docs build.", (None, None)),
        ("Never use npm, pnpm only.", ("npm", None)),
        ("Use `npm ci` instead of `npm`.", (None, None)),
        ("Never run `print(x)`.", (None, None)),
    ],
)
def test_avoid_is_filled_in_only_where_the_words_leave_no_doubt(rule, expected):
    assert checks.implied(rule) == expected
