"""The line that tells of a failed call: fixed words around plain words of the agent's own calls."""

from vecmory_mcp.failed_calls.traits import Kind, Trait

_LACKS: dict[Kind, str] = {
    "program": "`{words}` is not found",
    "subcommand": "`{words}` does not exist",
    "script": "`{words}` could not run, since something that it needs is missing",
    "usage": "`{words}` was rejected for its arguments",
    "flag": "`{owner}` was rejected with `{name}`",  # a wrapper may be what lacks it
    "field": "`{owner}` has no field `{name}`",
    "module": "`{owner}` cannot import `{name}`",
    "path": "`{name}` does not exist",
    "route": "`{words}` answers that there is no such route",
    "ignored": "Git ignores `{name}`, so `git add` fails there",
    "folder": "The shell stays where `cd` left it, and paths from the top then fail",
    "name": "The {owner} tool knows no `{name}`",
    "tool": "There is no tool `{name}`",
}


def sentence(trait: Trait, cause: str, works: str | None) -> str:
    pattern, owner = _LACKS[trait.kind], trait.owner
    if trait.kind == "program" and cause == "module":
        pattern, owner = _LACKS["module"], owner.removesuffix(" -m")
    elif trait.name == "--":
        pattern = "`{owner}` takes no paths after `--`"
    elif trait.kind in ("flag", "subcommand") and not cause:
        pattern = "`{words}` was rejected"
    lack = pattern.format(words=trait.words, owner=owner, name=trait.name)
    if works == trait.owner and works:
        return f"{lack}; it worked without."
    return f"{lack}; `{works}` worked." if works else f"{lack}."
