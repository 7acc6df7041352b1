"""The line that tells of a failed call: fixed words around plain words of the agent's own calls."""

from vecmory_mcp.failed_calls.traits import Kind, Trait

_LACKS: dict[Kind, str] = {
    "program": "`{words}` is not found",
    "subcommand": "`{words}` does not exist",
    "flag": "`{owner}` has no `{name}`",
    "field": "`{owner}` has no field `{name}`",
    "module": "`{owner}` cannot import `{name}`",
    "path": "`{name}` does not exist",
    "name": "The {owner} tool knows no `{name}`",
    "tool": "There is no tool `{name}`",
}


def sentence(trait: Trait, cause: str, works: str | None) -> str:
    is_module = trait.kind == "program" and cause == "module"
    pattern = _LACKS["module" if is_module else trait.kind]
    owner = trait.owner.removesuffix(" -m") if is_module else trait.owner
    lack = pattern.format(words=trait.words, owner=owner, name=trait.name)
    return f"{lack}; `{works}` worked." if works else f"{lack}."
