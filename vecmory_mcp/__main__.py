"""The `vecmory` command."""

import gc
import sys


def main() -> None:
    # A hook skips the argument parser: it costs time, and its exit code 2 would block the host.
    if sys.argv[1:2] == ["hook"] and {"-h", "--help"}.isdisjoint(sys.argv):
        _hook()
    else:
        from vecmory_mcp.cli import cli

        cli(prog_name="vecmory")


def _hook() -> None:
    gc.disable()  # it ends within seconds, and imports would set off many collections
    from vecmory_mcp import handover

    attempt = handover.attempt(_ask_model)
    if attempt.reply is not None:
        handover.end_with(attempt.reply)

    from vecmory_mcp.hosts.command import run

    run(attempt)


def _ask_model(question: bytes, seconds_left: float) -> bytes:
    from vecmory_mcp.llm import relay

    return relay.answer(question, seconds_left)


if __name__ == "__main__":
    main()
