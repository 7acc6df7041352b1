"""The service over MCP on stdio."""

from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NoReturn

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from vecmory_mcp import home, render, settings
from vecmory_mcp.errors import InputError, describe
from vecmory_mcp.hosts import HOSTS, surroundings
from vecmory_mcp.hosts.host import HOOK_TOOL, SERVER
from vecmory_mcp.moments.instructions import INSTRUCTIONS
from vecmory_mcp.project import is_excluded
from vecmory_mcp.server import lifetime, wire
from vecmory_mcp.server.listener import Listener
from vecmory_mcp.server.service import SWITCHED_OFF, Service
from vecmory_mcp.server.tools import TOOLS

_REFLECT = types.Prompt(
    name="reflect", description="Have the agent learn from your recent conversations now"
)


def serve(folder: Path, *, is_lost: bool = False) -> NoReturn:
    service = None if _is_off(folder) else Service(folder, is_lost=is_lost)
    listener = Listener()

    def last_work() -> None:
        listener.stop()
        if service:
            service.stop()

    lifetime.end_with_host(last_work)
    try:
        anyio.run(_run, service, listener)
    except* ConnectionError:
        pass  # the host left while a reply was on its way
    lifetime.end(last_work)


def build(service: Service | None) -> Server[Any]:
    """Without a service, a server that offers nothing and answers hooks with silence."""

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name) for name in TOOLS if service])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        call = partial(_call, service, params.name, params.arguments or {}, context.meta or {})
        try:
            text, is_error = await anyio.to_thread.run_sync(call, abandon_on_cancel=True), False
        except Exception as error:
            text, is_error = render.inert(describe(error)), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    async def list_prompts(_context: object, _params: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[_REFLECT] if service else [])

    async def get_prompt(
        _context: object, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        if service is None or params.name != _REFLECT.name:
            raise MCPError(types.INVALID_PARAMS, f"there is no prompt {params.name[:40]!r}")
        try:
            text = await anyio.to_thread.run_sync(service.reflection_task, abandon_on_cancel=True)
        except Exception as error:
            raise MCPError(types.INTERNAL_ERROR, describe(error)) from None
        message = types.PromptMessage(role="user", content=types.TextContent(text=text))
        return types.GetPromptResult(messages=[message])

    return Server(
        SERVER,
        version=metadata.version("vecmory-mcp"),
        instructions=INSTRUCTIONS if service else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


async def _run(service: Service | None, listener: Listener) -> None:
    server = build(service)
    server.middleware.clear()  # only the SDK's tracing, which we send nowhere
    async with stdio_server(wire.take_stdin(), wire.take_stdout()) as (read, write):
        if service:
            service.start()  # only now, when stray output can no longer reach the protocol
            listener.start(service)
        await server.run(read, write, server.create_initialization_options())


def _call(service: Service | None, name: str, arguments: dict[str, Any], meta: Any) -> str:
    if name == HOOK_TOOL:
        return service.hook(arguments) if service else ""
    if service is None:
        raise InputError(SWITCHED_OFF)
    return service.call(name, arguments, meta)


def _described(name: str) -> types.Tool:
    return types.Tool(
        name=name,
        description=TOOLS[name].description,
        input_schema=TOOLS[name].schema,
        annotations=types.ToolAnnotations(
            read_only_hint=name == "recall",
            destructive_hint=name == "forget",
            open_world_hint=False,
        ),
        _meta={key: value for host in HOSTS for key, value in host.tool_meta.items()},
    )


def _is_off(folder: Path) -> bool:
    if surroundings.is_switched_off():
        return True
    try:
        return is_excluded(folder, settings.Settings.read(home.data_folder()))
    except InputError:
        return False  # each call says what is wrong with the settings, until they are mended
