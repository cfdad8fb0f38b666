"""The tools that the MCP conformance suite asks for, as an upstream server on stdio.

The suite fixes their names, so the first argument chooses those that go under one prefix.
"""

import sys

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.types import CallToolResult, ListToolsResult

_TEXT = {"type": "text", "text": "Some text."}
_IMAGE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}
_AUDIO = {"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="}
_RESOURCE = {"type": "resource", "resource": {"uri": "test://embedded", "mimeType": "text/plain", "text": "Inside."}}

CONTENT = {
    "simple_text": [_TEXT],
    "image_content": [_IMAGE],
    "audio_content": [_AUDIO],
    "embedded_resource": [_RESOURCE],
    "multiple_content_types": [_TEXT, _IMAGE, _RESOURCE],
    "error_handling": [_TEXT],
    "tool_with_progress": [_TEXT],
    "mirrored": [_TEXT],
    "logging_tool": [_TEXT],
    "streaming_elicitation": [_TEXT],
}
SCHEMAS = {
    "mirrored": {"properties": {"region": {"type": "string", "x-mcp-header": "Region"}}},
    "schema_2020_12_tool": {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": {"type": "string"}}}},
        "properties": {"name": {"type": "string"}, "address": {"$ref": "#/$defs/address"}},
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"required": ["name"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": False,
    },
}


async def list_tools(ctx, params):
    tools = [
        {
            "name": name,
            "description": name,
            "inputSchema": {"type": "object"} | SCHEMAS.get(name, {}),
            "annotations": {"readOnlyHint": True},
        }
        for name in (CONTENT if sys.argv[1] == "test" else ["schema_2020_12_tool"])
    ]
    return ListToolsResult.model_validate({"tools": tools})


async def call_tool(ctx, params):
    for done in (0, 50, 100) if params.name == "tool_with_progress" else ():
        await ctx.session.report_progress(done, 100)
        await anyio.sleep(0.1)
    return CallToolResult.model_validate({"content": CONTENT[params.name], "isError": params.name == "error_handling"})


async def main():
    server = Server("conformance", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
