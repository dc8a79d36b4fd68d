"""A `sql` source beside agentskeptic: the same claims, against one table of a million rows."""

import json
import random
import shlex
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

from auditor.connectors.base.batching import chunked
from benchmarks._measure import AUDITOR, run, times
from tests.peers.databases import postgresql
from tests.peers.processes import PEERS

ROWS = 1_000_000
NODE, AGENTSKEPTIC = PEERS / "node22/bin/node", PEERS / "agentskeptic/dist"
LIBRARY_SCRIPT = Path(__file__).with_name("scripts") / "agentskeptic_library.mjs"
# With 2,500, agentskeptic stops because its report is longer than its own schema allows.
EVENTS_PER_FILE = 2000

TABLE = "CREATE TABLE orders (number TEXT PRIMARY KEY, status TEXT, customer TEXT)"
FILL = f"""
    INSERT INTO orders
    WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {ROWS})
    SELECT 'W' || n, 'cancelled', 'C' || (n / 3) FROM numbers
"""
CHECK = """
name: update_order
types: {shop.order: {fields: {status: text, customer: text}}}
params: {order: {type: id}, new_status: {type: text}, customer: {type: text}}
records: {order: {one: shop.order, by: {id: $claim.order}}}
rules:
  updated: {effect: [{order.status: $claim.new_status}, {order.customer: $claim.customer}]}
"""
SETTINGS = """
check_files = ["check.yaml"]
[sources.shop]
type = "sql"
url_env = "SHOP_DATABASE_URL"
[sources.shop.records."shop.order"]
table = "orders"
fields = { id = "number", status = "status", customer = "customer" }
"""
TOOL = {
    "toolId": "update_order",
    "effectDescriptionTemplate": "Update the order {/order}",
    "verification": {
        "kind": "sql_row",
        "table": {"const": "orders"},
        "identityEq": [{"column": {"const": "number"}, "value": {"pointer": "/order"}}],
        "requiredFields": {"pointer": "/fields"},
    },
}


def write_claims(folder, count):
    """Write each claim in both tools' formats, and give the peer's files. One in 50 is false."""
    rng, claims, events = random.Random(count), [], []
    numbers = rng.sample(range(1, ROWS + 1), count)
    for seq, (number, at) in enumerate(zip(numbers, times(rng, count, 1), strict=True)):
        order, customer = f"W{number}", f"C{number // 3}"
        status = "cancelled" if seq % 50 else "returned"
        claim = {"action_id": f"a{seq}", "check": "update_order", "agent": "support"}
        claim |= {"at": at.isoformat(), "order": order, "new_status": status, "customer": customer}
        event = {"schemaVersion": 1, "workflowId": "night", "seq": seq, "type": "tool_observed"}
        params = {"order": order, "fields": {"status": status, "customer": customer}}
        claims.append(claim)
        events.append(event | {"toolId": "update_order", "params": params})
    files = {f"{n}.ndjson": part for n, part in enumerate(chunked(events, EVENTS_PER_FILE))}
    for name, rows in (files | {"claims.jsonl": claims}).items():
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return list(files)


def shell(*words):
    return shlex.join(map(str, words))


def time_auditor(label, world, count):
    command = f"rm -f auditor.db* && {shell(*AUDITOR)} run claims.jsonl"
    cpu = run(f"auditor, {label}", world, "sh", "-c", command, expect=1, best_of=3)
    with closing(sqlite3.connect(world.folder / "auditor.db")) as db:
        verdicts = dict(db.execute("SELECT verdict, count(*) FROM findings GROUP BY 1"))
    assert verdicts == {"FAIL": count // 50, "PASS": count - count // 50}, verdicts
    return cpu


def time_peer(label, world, count, script, expect):
    cpu = run(label, world, "sh", "-c", f"({script}) > out.jsonl", expect=expect, best_of=3)
    results = list(map(json.loads, (world.folder / "out.jsonl").read_text().splitlines()))
    assert sum(len(result["steps"]) for result in results) == count
    assert sum(len(result["explanation"]["details"]) for result in results) == count // 50
    return cpu


def compare(name, folder, url, peer_option, peer_database):
    environ = {"SHOP_DATABASE_URL": url, "AGENTSKEPTIC_TELEMETRY": "0"}
    world = SimpleNamespace(folder=folder, environ=environ, requests=dict)
    check = NODE, AGENTSKEPTIC / "cli.js", "check", "--workflow-id", "night"
    check += "--registry", "tools.json", peer_option, peer_database, "--events"
    for count in (100, 10_000):
        files, label = write_claims(folder, count), f"{count:,} claims in {name}"
        commands = "; ".join(shell(*check, file) for file in files)
        library = shell(NODE, LIBRARY_SCRIPT, AGENTSKEPTIC / "index.js", peer_database, *files)
        ours = time_auditor(label, world, count)
        for form, script, expect in (("command", commands, 1), ("library", library, 0)):
            theirs = time_peer(f"agentskeptic's {form}, {label}", world, count, script, expect)
            print(f"Its {form} took {theirs:.2f} CPU seconds, {theirs / ours:.1f} times ours.")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "check.yaml").write_text(CHECK)
        (folder / "auditor.toml").write_text(SETTINGS)
        (folder / "tools.json").write_text(json.dumps([TOOL]))
        with closing(sqlite3.connect(folder / "shop.db")) as db:
            db.executescript(f"{TABLE}; {FILL}")
        compare("SQLite", folder, "sqlite:///shop.db", "--db", "shop.db")
        with postgresql() as server:
            grant = "GRANT SELECT ON orders TO reader"
            server.execute(TABLE, FILL, grant, "ANALYZE", database="postgres")
            url = server.reader_url("postgres")
            compare("PostgreSQL", folder, url, "--postgres-url", url)
