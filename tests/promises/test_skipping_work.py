"""Skipping work changes nothing: each night's findings are those of judging everything again."""

from unittest.mock import patch

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, MINUTE, T0
from tests.promises.worlds import SOURCES, built, records, rows, seeded

# Between them, these fall on each side of every deadline of the checks.
TIMES = [T0 + after for after in (10 * MINUTE, HOUR, 8 * HOUR, DAY, 3 * DAY, 4 * DAY, 31 * DAY)]
NIGHT = st.integers(0, len(TIMES) - 1)
SOMETIMES = st.dictionaries(NIGHT, st.integers(0, 3), max_size=2)


def everything(harness, now, *options):
    """Every finding in a database."""
    findings = harness.cli("findings", "--format", "json", *options, now=now).by_agent
    return {key: finding.content for key, finding in findings.items()}


def outcome(result):
    summary = result.summary
    return result.code, [summary[key] for key in ("verdicts", "open", "stale", "gaps", "notes")]


@pytest.mark.parametrize("source_type", SOURCES.values(), ids=SOURCES)
@settings(seeded, phases=[Phase.generate])  # An example takes seconds, too long for shrinking.
@given(records, st.data(), SOMETIMES, SOMETIMES, st.sets(NIGHT, max_size=1))
def test_each_night_equals_a_full_run(source_type, world, data, undone, voided, outages):
    reports = [(data.draw(NIGHT), report) for report in data.draw(rows(world, most=5))]
    with (
        patch("auditor.connectors.stripe.change_feed._READS_PER_PAGE", 1 / 3),  # so it is used
        built(source_type, world) as source,
    ):
        harness = source.harness
        databases = [("--db", harness.folder / name) for name in ("skipping.db", "full.db")]
        for night, now in enumerate(TIMES):
            if undone.get(night, len(world)) < len(world) and world[undone[night]].at < now:
                source.undo(undone[night], now)
            for fake in harness.fakes.values():
                fake.fault = (lambda _: Reply(500, {})) if night in outages else None
            lines = [source.claim_row(report) for arrives, report in reports if arrives == night]
            skipping = harness.run(lines, *databases[0], now=now)
            full = harness.run(lines, "--full", *databases[1], now=now)
            findings = everything(harness, now, *databases[0])
            assert findings == everything(harness, now, *databases[1])
            assert outcome(skipping) == outcome(full)
            claimed = [key for key in sorted(findings) if findings[key]["origin"] == "agent"]
            if night in voided and claimed:
                agent, action_id = claimed[voided[night] % len(claimed)]
                review = "review", action_id, "--agent", agent, "--decision", "void"
                for database in databases:
                    assert harness.cli(*review, "--reason", "a test", *database, now=now).code == 0
