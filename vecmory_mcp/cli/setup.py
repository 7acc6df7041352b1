"""Getting vecmory running, and keeping it so."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from vecmory_mcp import home, render
from vecmory_mcp.cli import reflecting
from vecmory_mcp.cli.shared import choice, chosen_project, opened, project_option, say
from vecmory_mcp.embedding import files
from vecmory_mcp.embedding.model import Model
from vecmory_mcp.errors import InputError, ModelError, VecmoryError, describe
from vecmory_mcp.hosts import HOSTS, surroundings
from vecmory_mcp.hosts.host import Host
from vecmory_mcp.memory import upkeep
from vecmory_mcp.settings import FILE_NAME, Settings

_host_option = click.option(
    "--host",
    "names",
    type=choice(tuple(sorted(host.name for host in HOSTS))),
    multiple=True,
    help="Only this host, whether or not it is found.",
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would change.")


@click.command()
@_host_option
@click.option("--no-allow", is_flag=True, help="Let the host ask before each memory tool call.")
@click.option("--llm", type=choice(reflecting.NAMES), help="The language model, without asking.")
@_dry_run_option
def install(names: tuple[str, ...], no_allow: bool, llm: str | None, dry_run: bool) -> None:
    """Register the server and hooks with the coding agents on this machine, and fetch the model.

    \b
    Examples:
      vecmory install
      vecmory install --host cursor --dry-run
    """
    from vecmory_mcp.install import found

    chosen = _named(names) or found()
    if not chosen:
        raise InputError("found no coding agent; name one with --host")
    language_model = reflecting.named(llm) if llm else None
    succeeded = _for_each(chosen, lambda host: _set_up(host, not no_allow, dry_run))
    if not dry_run:
        try:
            say(f"Model: {Model(home.data_folder()).embedder(download=True).spec.name}")
        except ModelError as error:
            say(f"Model: none yet, so memory works by keyword ({error})")
        say(f"Memories are kept in {home.data_folder()}")
        if language_model:
            reflecting.consent(language_model)
        else:
            reflecting.offer_once(chosen)
    if not succeeded:
        raise click.exceptions.Exit(1)
    say("Nothing was changed." if dry_run else _what_comes_next())


@click.command()
@_host_option
@_dry_run_option
def uninstall(names: tuple[str, ...], dry_run: bool) -> None:
    """Undo `install`. Your memories stay.

    \b
    Example:
      vecmory uninstall
    """
    succeeded = _for_each(_named(names) or HOSTS, lambda host: _take_down(host, dry_run))
    say(f"Your memories are still in {home.data_folder()}")
    if not succeeded:
        raise click.exceptions.Exit(1)


@click.command()
@click.option("--restore", is_flag=True, help="Put the newest backup in place of a damaged store.")
@project_option
def doctor(restore: bool) -> None:
    """Check the store, the model and the registration, and say how to mend them.

    \b
    Example:
      vecmory doctor
    """
    from vecmory_mcp.cli.doctor import examine

    findings = list(examine(chosen_project() or Path.cwd(), restore=restore))
    say(*(f"{'ok  ' if each.is_fine else 'FAIL'} {each.subject}: {each.text}" for each in findings))
    raise click.exceptions.Exit(not all(each.is_fine for each in findings))


@click.command()
def demo() -> None:
    """Watch the real hooks at work, in scratch stores.

    \b
    Example:
      vecmory demo
    """
    from vecmory_mcp.cli.demo import play

    play()


@click.group(invoke_without_command=True)
@click.pass_context
def model(ctx: click.Context) -> None:
    """Show the embedding model, or switch it.

    \b
    Example:
      vecmory model use multilingual
    """
    if ctx.invoked_subcommand is None:
        spec = files.chosen(home.data_folder())
        say(spec.name if spec else f"{files.DEFAULT} (not fetched yet)")


@model.command()
@click.argument("name", metavar="NAME|FOLDER|multilingual|default")
@project_option
def use(name: str) -> None:
    """Switch to a sentence-transformers model and embed this project's memories anew.

    Other projects follow when they are next used.

    \b
    Example:
      vecmory model use sentence-transformers/all-MiniLM-L12-v2
    """
    say(f"Using {Model(home.data_folder()).use(name).name}.")
    _reindex()


@click.command()
@project_option
def reindex() -> None:
    """Compute missing vectors and write the index files now, instead of bit by bit.

    \b
    Example:
      vecmory reindex
    """
    _reindex()


@click.command()
@project_option
def serve() -> None:
    """Run the MCP server on standard input and output. Hosts start it themselves.

    \b
    Example:
      vecmory serve --project ~/work/app
    """
    for host in HOSTS:
        host.prepare_server()

    from vecmory_mcp.server.protocol import serve

    folder, is_lost = chosen_project(), False
    if folder is None or "${" in str(folder):  # a variable that the host did not fill in
        hint = surroundings.named_project()
        is_lost = folder is not None and not hint
        folder = Path(hint)
    serve(folder.expanduser().absolute(), is_lost=is_lost)


@click.command()
def hook() -> None:
    """Answer one hook payload on standard input. Hosts run it; it always exits 0.

    \b
    Example:
      echo '{"hook_event_name": "SessionStart", "cwd": "."}' | vecmory hook
    """
    from vecmory_mcp.hosts.command import run

    run()


@click.command()
@click.argument("shell", type=choice(("bash", "zsh", "fish")))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes vecmory's commands in a shell.

    \b
    Example:
      eval "$(vecmory completion bash)"
    """
    if completer := get_completion_class(shell):
        say(completer(ctx.find_root().command, {}, "vecmory", "_VECMORY_COMPLETE").source())


def _what_comes_next() -> str:
    data, restart = home.data_folder(), "Restart the agent to begin."
    try:
        if not Settings.read(data).auto_import:
            return f"{restart} As auto_import is off, `vecmory import` fills a project's memory."
    except InputError as error:
        return f"{restart} First mend the settings: {error}"
    return (
        f"{restart} In each git repository that it opens, vecmory will read the rule files, "
        "the agent's own memory files and the recent commits, all on this machine, and say what "
        f"it found and how to undo it. `auto_import = false` in {data / FILE_NAME} prevents that."
    )


def _named(names: tuple[str, ...]) -> list[Host]:
    return [host for host in HOSTS if host.name in names]


def _for_each(hosts: Iterable[Host], step: Callable[[Host], None]) -> bool:
    """One host's fault does not hold up the others. Says whether all went well."""
    succeeded = True
    for host in hosts:
        try:
            step(host)
        except (VecmoryError, OSError) as error:
            click.echo(f"Error: {host.name}: {render.one_line(describe(error))}", err=True)
            succeeded = False
    return succeeded


def _set_up(host: Host, allow: bool, dry_run: bool) -> None:
    from vecmory_mcp.install import set_up

    changes = set_up(host, allow=allow, dry_run=dry_run)
    say(f"{host.name}:" if changes else f"{host.name}: already installed")
    for path, additions in changes:
        keys = ", ".join(dict.fromkeys(key for each in additions for key in each.content))
        say(f"  {'would change' if dry_run else 'changed'} {path} ({keys or 'permissions'})")
    if any(each.is_permission for change in changes for each in change.additions):
        say("  The agent may call recall, remember and link without asking; --no-allow stops that.")
    if changes and host.advice:
        say(f"  {host.advice}")


def _take_down(host: Host, dry_run: bool) -> None:
    from vecmory_mcp.install import take_down

    paths = take_down(host, dry_run=dry_run)
    say(f"{host.name}:" if paths else f"{host.name}: nothing to remove")
    for path in paths:
        say(f"  {'would remove' if dry_run else 'removed'} vecmory from {path}")
    if host.plugin and host.plugin.is_enabled():
        say(f"  The plugin is still enabled; `{host.plugin.removal}` removes it.")


def _reindex() -> None:
    from vecmory_mcp.importers.progress import progress

    with opened() as workspace:
        with progress(missing := upkeep.missing_vectors(workspace), "vectors") as bar:
            upkeep.fill_in_vectors(workspace, bar.update)
        upkeep.write_caches(workspace, with_hnsw=True)
    say(f"Embedded {render.memories(missing)}; the index is up to date.")


COMMANDS = (install, uninstall, doctor, demo, model, reindex, serve, hook, completion)
