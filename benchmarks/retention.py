"""Verifying, backing up, erasing and pruning a year of refunds, and the nights in between."""

import random

from benchmarks._measure import measure, open_world, times
from benchmarks.quiet import TONIGHT, night
from tests.harness import DAY
from tests.support import STRIPE_FOOTPRINT, Support, paid_back

NIGHTS = 5


def claim(support, number, at):
    person = {"detail": f"Refund for Ann Lee{number}", "contact": f"ann{number}@people.test"}
    return paid_back(f"p{number}", *support.pay_back(at), at, **person)


def year(support, count):
    """Gives the first run's claims, and then those of each later night."""
    nights = [[] for _ in range(NIGHTS + 1)]
    for number, at in enumerate(times(random.Random(count), count, 365 + NIGHTS)):
        nights[max(0, NIGHTS - (TONIGHT - at) // DAY)].append(claim(support, number, at))
    return nights


def keeping(count):
    with open_world(Support, real_limits=False) as support:

        def then(*args, label=None):
            measure(label or f"`{' '.join(args)}`", support, *args)

        support.settings = STRIPE_FOOTPRINT
        first, *later = year(support, count)
        night(f"{count:,} refunds over a year: the first run", support, 5, first)
        [(head,)] = support.sql("SELECT hash FROM chain ORDER BY id DESC LIMIT 1")
        then("verify")
        then("backup", "copies")
        night("a night, with that day's claims", support, 4, later[0])
        then("verify", "--head", head, "--only-new", label="`verify --only-new`")
        then("backup", "copies", "--only-new")
        erase, refund = ("erase", "--reason", "asked", "--yes"), first[600]["refund"]
        copy = min(support.folder.glob("copies/*.db"))
        then(*erase, refund, "--db", copy, label="a first `erase` of an id in the evidence")
        support.top_settings = 'retention = "365d"\n'
        night("the first night with `retention`", support, 3, later[1])
        night("the second", support, 2, later[2])
        night("the third", support, 1, later[3])
        then(*erase, "Ann Lee500", "ann500@people.test", label="`erase` of a name and an address")
        then(*erase, refund, label="a later `erase` of an id in the evidence")
        night("a night after those", support, 0, later[4])
        then("prune", "--before", "180d", "--yes")
        then("verify")


def main():
    keeping(1000)
    keeping(100_000)
