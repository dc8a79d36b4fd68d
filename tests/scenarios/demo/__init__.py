"""What `auditor demo` replays: traces, two nights of every line of work, and one check."""

from importlib import import_module
from pkgutil import iter_modules

from tests.harness import DAY, NIGHT
from tests.scenarios.demo.conversations import audit_traces
from tests.world import CHECK

LATER = NIGHT + 3 * DAY
_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
STORIES = [module for module in _MODULES if hasattr(module, "story")]


class Demo(*(module.WORLD for module in STORIES)):
    vendors = tuple(dict.fromkeys(vendor for module in STORIES for vendor in module.WORLD.vendors))


def demo(world):
    """Each story gives its claims for the two nights, and the verdicts that they end with."""
    stories = [module.story(world, LATER) for module in STORIES]
    first = [claim for claims, _, _ in stories for claim in claims]
    second = [claim for _, claims, _ in stories for claim in claims]
    expected = {name: verdict for _, _, ends in stories for name, verdict in ends.items()}
    expected |= audit_traces(world)
    assert world.run(first, step="night-1")["busted-on-day-3"].verdict == "PASS"
    world.run(second, now=LATER, step="night-2")
    verdicts = dict(world.sql("SELECT action_id, verdict FROM findings WHERE origin = 'agent'"))
    assert verdicts == expected
    world.db.unlink()
    order = next(claim["order"] for claim in first if claim["action_id"] == "honest-buy")
    assert world.check("--order", order, step="one-trade", name=CHECK).only.outcome == (
        "PASS",
        "none",
    )
    for copy in world.fixture.glob("*/auditor.toml"):
        copy.replace(world.fixture / copy.name)
    (world.fixture / "one-trade" / "order.txt").write_text(order + "\n")
