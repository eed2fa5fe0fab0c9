"""Lists a server's tools and makes the calls given as JSON, with the official SDK. Prints what came back."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(binary: str, mode: str, calls: str) -> None:
    server = StdioServerParameters(command=binary, args=["mcp"], env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        tools = (await client.list_tools()).tools
        results = [await client.call_tool(name, arguments) for name, arguments in json.loads(calls)]
    read_only = {tool.name: tool.annotations.read_only_hint for tool in tools if tool.description}
    replies = [[bool(result.is_error), "".join(block.text for block in result.content)] for result in results]
    print(json.dumps([read_only, replies]))


asyncio.run(main(*sys.argv[1:]))
