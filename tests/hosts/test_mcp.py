"""The MCP server, run as a process, with a real client."""

import asyncio
import json
import sys

from mcp import Client, StdioServerParameters


def test_the_mcp_server_can_propose_and_has_no_way_to_approve(machine):
    machine.configure('mode = "auto"')
    machine.note("cents", "Prices are in cents.")
    machine.hears_rules(1)
    before = machine.snapshot()
    lesson = machine.lesson("Use pnpm, not npm.", "pnpm")
    arguments_by_tool = {
        "recall": {"query": "prices"},
        "bundle": {},
        "propose": {"lessons": [lesson]},
        "changes": {},
        "why": {"query": "pnpm"},
        "status": {},
        "sessions": {"query": "pnpm"},
    }
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "dreaming", "mcp"], env=machine.env, cwd=machine.project
    )

    async def call_every_tool():
        async with Client(server) as client:
            listing = await client.list_tools()
            texts = {}
            for tool, arguments in arguments_by_tool.items():
                result = await client.call_tool(tool, arguments)
                texts[tool] = result.content[0].text
            refusal = await client.call_tool("propose", {"lessons": [{"do": 1}]})
            hit = json.loads(texts["sessions"])["hits"][0]
            shown = await client.call_tool("sessions", {"show": f"{hit['session'][:8]}:{hit['message'][:8]}"})
            texts["conversation"] = shown.content[0].text
            return listing.tools, texts, refusal

    tools, texts, refusal = asyncio.run(call_every_tool())
    assert [tool.name for tool in tools] == list(arguments_by_tool)
    assert "cents" in texts["recall"]
    assert lesson["signals"][0] in texts["bundle"]
    for tool in ("propose", "changes", "why"):
        assert json.loads(texts[tool])["changes"][0]["status"] == "pending"
    assert json.loads(texts["status"])["status"] == "green"
    turns = json.loads(texts["conversation"])["turns"]
    assert [turn["text"] for turn in turns[-2:]] == ["Done.", "use pnpm, not npm"]
    assert refusal.is_error
    assert "invalid" in refusal.content[0].text
    assert machine.snapshot() == before
