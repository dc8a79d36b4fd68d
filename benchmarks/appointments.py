"""Moves in a FHIR server, a third of them by cancelling and booking anew."""

import random

from benchmarks._measure import measure, stage, times, work
from tests.clinic import CHECK, FHIR_FOOTPRINT, Clinic, moved
from tests.harness import DAY, HOUR

PER_PRACTITIONER = 40


def reschedule(c, times):
    c.settings, claims, practitioners = FHIR_FOOTPRINT, [], max(1, len(times) // PER_PRACTITIONER)
    for n, at in enumerate(times):
        turn, who = divmod(n, practitioners)
        start, practitioner = at + 2 * DAY + turn * HOUR, f"prac-{who}"
        visit = c.visit(times[0] - 9 * DAY, start, practitioner)
        slot = c.opening(practitioner, start + 10 * DAY)
        claims.append(moved(f"m{n}", c.reschedule(visit, at, slot, rebook=n % 3 == 0), at))
    return claims


def moves(count, days, real_limits=False, more=False, batches=True):
    with stage(Clinic, real_limits) as c:
        c.fhir.batches = batches
        claims = reschedule(c, list(times(random.Random(count), count, days)))
        label = f"`{CHECK}`: {work(count, days, True, real_limits)}"
        measure(label + ", no batches" * (not batches), c, "run", claims=claims)
        if more:
            measure("then `run` again, all still watched", c, "run")
            c.db.unlink()
            one = (CHECK, "--appointment", claims[1]["appointment"])
            measure("then `check` of one, with a new database", c, "check", *one)


def main():
    moves(20, 1, real_limits=True)
    moves(1000, 1, real_limits=True, more=True)
    moves(100, 1, real_limits=True, batches=False)
    moves(10_000, 1)
