"""Calls a tool through an MCP client."""


async def call(client, tool, *, fails=False, meta=None, **arguments):
    """The reply, which must be one text: with structured content, some hosts drop the text."""
    result = await client.call_tool(tool, arguments, meta=meta)
    (content,) = result.content
    assert (result.is_error, result.structured_content) == (fails, None), content.text
    return content.text
