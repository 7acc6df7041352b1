from vecmory_mcp import clock
from vecmory_mcp.account import account
from vecmory_mcp.account.figures import Outcomes

RULE = "Never use pip in this project."


def lately(workspace, days=30):
    return account(workspace, clock.ago(days=days))


def test_a_stop_is_help_only_once_the_turn_has_ended_without_the_call(memory, workspace, chat):
    memory.remember(RULE, "correction", avoid="pip")
    chat.start()
    chat.prompt("List the packages.")
    chat.bash("pip list")
    assert lately(workspace).outcomes == Outcomes(unknown=1)
    chat.report("Listed them with uv.")
    found = lately(workspace)
    assert found.outcomes == found.by_ground["guard"] == Outcomes(changed=1)
    assert found.trend[-1].outcomes == found.outcomes
    assert [(each.memory.text, each.last_on) for each in found.interventions] == [
        (RULE, "pip list")
    ]
    assert (found.cost.denied_calls, found.cost.extra_turns, found.noise) == (1, 0, [])
