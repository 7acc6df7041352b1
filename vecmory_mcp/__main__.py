"""The `vecmory` command."""

import gc
import sys


def main() -> None:
    # A hook skips the argument parser: it costs time, and its exit code 2 would block the host.
    if sys.argv[1:2] == ["hook"] and {"-h", "--help"}.isdisjoint(sys.argv):
        gc.disable()  # it ends within seconds, and imports would set off many collections
        from vecmory_mcp.hosts.command import run

        run()
    else:
        from vecmory_mcp.cli import cli

        cli(prog_name="vecmory")


if __name__ == "__main__":
    main()
