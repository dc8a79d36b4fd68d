"""A large synthetic database: one real run's rows, copied back in time until they span a year.

The copies are final and are not sealed, so the database can be read and audited but not verified.
"""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

from benchmarks._measure import times
from tests.support import STRIPE_FOOTPRINT, paid_back

SEED = 1000  # claims in the real run
_ROWS = "copy * 10000"  # keeps the copies' row numbers apart
_AGENT = "iif(copy % 4, 'refunds-' || (copy % 4), {0})"
_ID = "replace(replace({0}, 're_', 're_' || copy), 'ch_', 'ch_' || copy)"
_NAME = "{0} || '-' || copy"
_NUMBER = "{0} + " + _ROWS
_MICROS = "{0} - days * 86400000000"
_TIME = "strftime('%Y-%m-%dT%H:%M:%SZ', {0}, -days || ' days')"
_NAMED = {"action_id": _NAME, "agent": _AGENT}
# By table, the SQL for each column that differs in a copy. `{0}` is the original's value.
_CHANGES = {
    "findings": _NAMED
    | {"subject": _ID, "acted_at": _TIME, "final": "1", "first_run": "-days"}
    | {"at_risk": "replace({0}, 'record ', 'record ' || copy || '-')"}
    | {"related": f"iif({{0}} IS NULL, NULL, json_array(json_extract({{0}}, '$[0]') + {_ROWS}))"},
    "actions": _NAMED
    | {"id": _NUMBER, "judgement": _NUMBER, "ledger_id": _NUMBER}
    | {"at": _MICROS, "began": _MICROS, "open": "0", "failed_run": "NULL"},
    "ledger": _NAMED
    | {"id": _NUMBER, "at": _MICROS, "target": _ID, "report": _ID}
    | {"extra": "json_object('agent_version', 'v' || (12 - days / 31))"},
    "history": {"id": _NUMBER, "action": _NUMBER, "rules": _ID},
    "records": {"row": _NUMBER, "id": _ID, "at": _MICROS, "body": _ID},
    "record_keys": {"value": _ID, "record": _NUMBER},
    "backing": {"action": _NUMBER, "record": _NUMBER},
}


def day_of_claims(support, count, prefix, later=timedelta()):
    """One refund in fifty is too high, and one in five hundred is made twice."""
    claims = []
    for n, at in enumerate(at + later for at in times(random.Random(count), count, 1)):
        refund, charge = support.pay_back(at, 3000 if n % 50 else 4000)
        if n % 500 == 1:
            support.pay_back(at, charge=charge)
        claims.append(paid_back(f"{prefix}{n}", refund, charge, at, agent_version="v13"))
    return claims


def build(support, size):
    """Give the support agent's database about `size` findings, all of whose FAILs are open."""
    support.settings = STRIPE_FOOTPRINT
    assert support.run(day_of_claims(support, SEED, "p"), now=datetime.now(UTC)).code == 1
    copies = size // SEED
    with closing(sqlite3.connect(support.db)) as db, db:
        db.execute("PRAGMA cache_size = -1000000")
        db.execute("CREATE TEMP TABLE copies (copy, days)")
        ages = [(copy, 365 - copy * 363 // copies) for copy in range(1, copies)]
        db.executemany("INSERT INTO copies VALUES (?, ?)", ages)
        for table, changes in _CHANGES.items():
            columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changes.get(name, "{0}").format(f'"{name}"') for name in columns)
            db.execute(f"CREATE TEMP TABLE seed AS SELECT * FROM {table}")
            db.execute(f"INSERT INTO {table} SELECT {values} FROM copies CROSS JOIN seed")
            db.execute("DROP TABLE seed")
        db.execute("UPDATE taken_in SET row = (SELECT max(id) FROM ledger)")
