"""Access grants, across Okta, HR and Jira."""

import random

from benchmarks._measure import measure, stage, times, work
from tests.workplace import CHECK, ScimWorkplace, Workplace, granted


def grants(count, staff, days, world=Workplace, real_limits=False, more=False):
    with stage(world, real_limits) as w:
        w.watch_it_bot()
        for _ in range(staff - count):
            w.colleague()
        people = {at: w.give_access(at=at) for at in times(random.Random(count), count, days)}
        claims = [granted(f"g{at}", person, at) for at, person in people.items()]
        label = f"{work(count, days, True, real_limits)}, {staff:,} staff in {world.vendors[1]}"
        measure(label, w, "run", claims=claims)
        if more:
            measure("then `run` again, all still watched", w, "run")
            w.db.unlink()
            said = (f"--{name}={claims[-1][name]}" for name in ("user", "group", "ticket", "at"))
            measure("then `check` of one, with a new database", w, "check", CHECK, *said)


def main():
    grants(200, 2000, 1, real_limits=True, more=True)
    grants(5000, 10_000, 25, more=True)
    grants(5000, 10_000, 25, ScimWorkplace)
