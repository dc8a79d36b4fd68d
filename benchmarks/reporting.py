"""What reporting costs an agent, and how many reports the server takes."""

import asyncio
import json
import subprocess
import sys
import time

import httpx

from auditor import audited, guard_verified
from benchmarks._measure import open_world
from tests.serving import Server, token
from tests.support import AGENT, Support

COUNT = 2000
ANSWER = 'import sys\nfor _ in sys.stdin: print(\'{"id": 1, "result": {}}\', flush=True)'
CALL = {"id": 1, "method": "tools/call", "params": {"name": "create_refund", "arguments": {}}}


def each(label, act):
    act()
    start = time.perf_counter()
    for _ in range(COUNT):
        act()
    print(f"{label}: {1000 * (time.perf_counter() - start) / COUNT:.2f} ms an action", flush=True)


def over_stdio(label, folder, *before, env=None):
    command = [*before, sys.executable, "-c", ANSWER]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=env, text=True, **pipes) as server:
        each(
            label,
            lambda: (
                print(json.dumps(CALL), file=server.stdin, flush=True),
                server.stdout.readline(),
            ),
        )


async def agent(url, name, actions):
    """Report over a bare socket, as an HTTP library would cost more than the server does."""
    reader, writer = await asyncio.open_connection(url.host, url.port)
    for n in range(actions):
        for path, status in (("", "attempt"), ("/outcome", "succeeded")):
            body = json.dumps({"action_id": str(n), "action": "a", "target": "t", "status": status})
            head = f"Host: x\r\nAuthorization: Bearer {token(name)}\r\nContent-Length: {len(body)}"
            writer.write(f"POST /v1/actions{path} HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
            assert (await reader.readuntil(b"}")).startswith(b"HTTP/1.1 20")
    writer.close()


async def crowd(url, names):
    start = time.perf_counter()
    await asyncio.gather(*(agent(url, name, 200) for name in names))
    rate = 400 * len(names) / (time.perf_counter() - start)
    print(f"`serve`, 50 agents: {rate:,.0f} reports a second")


def main():
    names = [f"agent{n}" for n in range(50)]
    wrap = (sys.executable, "-m", "auditor", "wrap", "--")
    with (
        open_world(Support, False) as support,
        Server(support, "--verification-guard", agents=[AGENT, *names]) as server,
    ):
        plan = {"action": "a", "target": "t", "work": int, "token": token(AGENT)}
        for label, where in (
            ("a file", support.folder / "claims.jsonl"),
            ("the server", server.url),
        ):
            each(
                f"`guard_verified` to {label}",
                lambda where=where: guard_verified(**plan, report_to=where),
            )
            tool = audited(target="host", report_to=where, token=token(AGENT))(lambda host="t": 0)
            each(f"`@audited` to {label}", tool)
            env = {"AUDITOR_REPORT_TO": str(where), "AUDITOR_TOKEN": token(AGENT)}
            over_stdio(f"`wrap` to {label}", support.folder, *wrap, env=env)
        over_stdio("the same MCP server, unwrapped", support.folder)
        asyncio.run(crowd(httpx.URL(server.url), names))
