"""The command line: a thin skin over the rest."""

import click

from vecmory_mcp.cli import (
    curating,
    everyday,
    exporting,
    importing,
    reflecting,
    setup,
    stats,
    team,
    tidying,
)
from vecmory_mcp.cli.shared import Commands, project_option


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="vecmory-mcp")
@project_option
def cli() -> None:
    """Memory for coding agents that objects when they repeat what failed or was corrected.

    \b
    Examples:
      vecmory demo
      vecmory install
    """


for _module in (everyday, curating, exporting, importing, reflecting, setup, stats, team, tidying):
    for _command in _module.COMMANDS:
        cli.add_command(_command)
