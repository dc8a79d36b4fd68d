"""How many bytes of the database a passing refund takes, by table, with the table's indexes."""

import random

from benchmarks import _actions as actions
from benchmarks._measure import measure, open_world, times
from tests.support import Support

COUNT = 10_000
BY_TABLE = (
    f"SELECT tbl_name, sum(pgsize) / {COUNT} FROM dbstat JOIN sqlite_schema USING (name)"
    " GROUP BY 1 ORDER BY 2 DESC"
)


def first_run(id_length):
    """An action's id is in several tables and indexes, so its length matters."""
    with open_world(Support, real_limits=False) as support:
        claims = actions.partial_refunds(support, times(random.Random(0), COUNT, 1))
        for claim in claims:
            claim["action_id"] = claim["action_id"].rjust(id_length, "0")
        label = f"`payment_refund`: {COUNT:,} claims, with ids of {id_length} characters"
        measure(label, support, "run", claims=claims)
        sizes = support.sql(BY_TABLE)
        shares = ", ".join(f"{table} {size}" for table, size in sizes if size >= 10)
        total = support.db.stat().st_size // COUNT
        print(f"| {total:,} bytes for each, of which {shares} | | | | |", flush=True)


def main():
    first_run(id_length=6)
    first_run(id_length=36)
