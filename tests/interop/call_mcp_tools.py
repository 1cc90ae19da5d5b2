"""Calls each tool of `counterfoil mcp` with the official client, and prints what came back.

call_mcp_tools.py MODE DID SESSION COMMAND...
"""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, StdioServerParameters


async def main(mode: str, did: str, session: str, command: str, *flags: str) -> None:
    server = StdioServerParameters(command=command, args=list(flags))
    async with Client(server, mode=mode, read_timeout_seconds=120) as client:

        async def call(tool: str, **arguments: Any) -> Any:
            result = await client.call_tool(tool, arguments)
            text = result.content[0].text
            if result.is_error:
                return {"error": text}
            assert json.loads(text) == result.structured_content
            return result.structured_content

        looked_up = await call("look_up_agent", did=did, with_seal=True)
        score = looked_up["reputation"]
        results = {
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "found": await call("find_agents", capability="DocumentTranslation"),
            "by_task": await call("find_agents", capability="translating documents"),
            "near_miss": await call("find_agents", text="poetry translation"),
            "screened": await call("screen_agents", capability="DocumentTranslation"),
            "mistyped": await call("screen_agents", capabilty="DocumentTranslation"),
            "looked_up": looked_up,
            "genuine": await call("verify_document", document=score),
            "changed": await call("verify_document", document=score | {"earned": 1}),
            "session": await call("verify_session", session=session),
        }
    print(json.dumps(results))


asyncio.run(main(*sys.argv[1:]))
