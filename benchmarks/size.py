"""How many bytes of the database a passing refund takes, by table, with the table's indexes."""

import random
from datetime import UTC, datetime

from benchmarks import _actions as actions
from benchmarks._measure import measure, open_world, times
from tests.harness import DAY
from tests.support import Support

# Free pages are left out, because the next actions fill them.
BY_TABLE = (
    "SELECT coalesce(tbl_name, name), sum(pgsize) FROM dbstat LEFT JOIN sqlite_schema USING (name)"
    " GROUP BY 1 ORDER BY 2 DESC"
)
# The nights on which a passing refund is judged again, in days after its first run.
LATER_NIGHTS = {3: "when duplicates have been ruled out", 31: "when its watch has ended"}


def print_size(support, count):
    sizes = {table: size / count for table, size in support.sql(BY_TABLE)}
    shares = ", ".join(f"{table} {size:.0f}" for table, size in sizes.items() if size >= 10)
    print(f"| {sum(sizes.values()):,.0f} bytes for each, of which {shares} | | | | |", flush=True)


def whole_watch(support, count, id_length):
    """An action's id is in several tables and indexes, so its length matters."""
    claims = actions.partial_refunds(support, times(random.Random(0), count, 1))
    for claim in claims:
        claim["action_id"] = claim["action_id"].rjust(id_length, "0")
    label = f"`payment_refund`: {count:,} claims, with ids of {id_length} characters"
    measure(label, support, "run", claims=claims)
    print_size(support, count)
    for days, label in LATER_NIGHTS.items():
        support.stripe.now = datetime.now(UTC) + days * DAY
        measure(label, support, "run", now=support.stripe.now)
        print_size(support, count)
    assert support.sql("SELECT DISTINCT verdict, final FROM findings") == [("PASS", 1)]


def main():
    for id_length in (6, 36):
        with open_world(Support, real_limits=False) as support:
            whole_watch(support, 10_000, id_length)
