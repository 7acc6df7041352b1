"""A graph with LangMem's own tools, whose model follows a script.

As a program, it takes a folder, a user and tool calls as JSON, and prints the tools' answers.
"""

import json
import sys

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langmem import create_manage_memory_tool, create_search_memory_tool

from vecmory_mcp.langgraph import VecmoryStore

NAMESPACE = ("memories", "{user}")
OPENING = {"messages": [("user", "Hello")]}


def compiled(store, calls):
    """The model makes all the calls in one message, and then ends its turn."""
    numbered = [call | {"id": f"call-{number}"} for number, call in enumerate(calls)]
    model = GenericFakeChatModel(messages=iter([AIMessage("", tool_calls=numbered), "Done."]))
    tools = [create_manage_memory_tool(NAMESPACE), create_search_memory_tool(NAMESPACE)]
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools, handle_tool_errors=False))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(store=store)


def turn(store, user, calls):
    return _answers(compiled(store, calls).invoke(OPENING, {"configurable": {"user": user}}))


async def async_turn(store, user, calls):
    return _answers(await compiled(store, calls).ainvoke(OPENING, {"configurable": {"user": user}}))


def _answers(state):
    return [message.content for message in state["messages"] if isinstance(message, ToolMessage)]


if __name__ == "__main__":
    folder, user, calls = sys.argv[1:]
    with VecmoryStore.open(folder) as store:
        print(json.dumps(turn(store, user, json.loads(calls))))
