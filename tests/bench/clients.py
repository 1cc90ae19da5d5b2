"""Times both clients, the MCP server and the console. The load benchmark runs it.

clients.py DID SESSION LONG_SESSION, with the connection in the command line's variables.
"""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mcp
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[2] / "api/python/src"))
import counterfoil

DID, SHORT, LONG = sys.argv[1:]
PROGRAM, URL = os.environ["BENCH_PROGRAM"], os.environ["COUNTERFOIL_URL"]
TYPESCRIPT = Path(__file__).resolve().parents[2] / "api/typescript"
times: dict[str, list[float]] = {}


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    times.setdefault(name, []).append((time.perf_counter() - started) * 1e3)


def python_client() -> None:
    with counterfoil.Client(outbox=f"{uuid.uuid4()}.db") as client:

        def objection(session: str, text: str) -> counterfoil.Deposit:
            parties = counterfoil.Session(session, client.signer.did, DID)
            return counterfoil.Deposit("a2cn", {"type": "objection", "text": text}, parties)

        for _ in range(9):
            with timed("Python: a deposit, to its checked receipt"):
                client.receipt(client.deposit(objection(str(uuid.uuid4()), "No")))
            with timed("Python: a reputation"):
                client.reputation(DID)
            with timed("Python: a proposal, to its checked receipt"):
                client.receipt(client.propose(DID, document={"item": "chair"}).ticket)
        session = str(uuid.uuid4())
        with timed("Python: 1,000 deposits, to their checked receipts"):
            client.deposit_all(objection(session, str(n)) for n in range(1_000))
            client.flush()
        assert not client.unsettled()


async def mcp_server() -> None:
    server = mcp.StdioServerParameters(command=PROGRAM, args=["mcp"], env=dict(os.environ))
    calls = {
        "screen_agents": {"capability": "saas_renewal"},
        "look_up_agent": {"did": DID},
        "verify_session": {"session": SHORT},
    }
    async with mcp.Client(server) as client:
        for tool, arguments in list(calls.items()) * 9:
            with timed(f"MCP: {tool}"):
                assert not (await client.call_tool(tool, arguments)).is_error


def console() -> None:
    invite = [PROGRAM, "invite", "auditor", "--organisation", "Firm 0", "--data", "data"]
    link = json.loads(subprocess.check_output([*invite, "--json"]))["link"]
    pages = {
        "overview": "overview",
        "sessions": "sessions",
        "a session": f"sessions/{SHORT}",
        "a session of 2,000": f"sessions/{LONG}",
        "an agent": f"agents/{DID}",
    }
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link)
        page.get_by_role("button", name="Accept and sign in").click()
        page.get_by_role("navigation").wait_for()
        for name, address in list(pages.items()) * 3:
            page.goto("about:blank")
            with timed(f"Console: {name}"):
                page.goto(f"{URL}/console/#/{address}")
                page.locator(".console:not([aria-busy=true]) h1").wait_for()
            assert not page.get_by_role("heading", level=1).inner_text().startswith(("No such", "This"))


python_client()
asyncio.run(mcp_server())
console()
for name, ms in times.items():
    print(f"| {name} | {statistics.median(ms):.1f} | {max(ms):.1f} |", flush=True)
subprocess.run(["npm", "run", "--silent", "build"], cwd=TYPESCRIPT, check=True, stdout=sys.stderr)
subprocess.run(["node", TYPESCRIPT / "bench.mjs", DID], check=True)
