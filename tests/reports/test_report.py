import re
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import pytest

from auditor.model.findings import VERDICTS
from auditor.render.chart import chart
from tests.harness import DAY, HOUR, NIGHT, T0
from tests.reports.month import END
from tests.reports.page import Page
from tests.support import STRIPE_FOOTPRINT, paid_back
from tests.world import BY_PREFIX, FOOTPRINT, INVENTED, claim


def test_a_months_figures(firm):
    page, done = Page(firm, now=END), firm.done
    total = done["refunds"] + done["trades"] + 4
    assert len(page.listed) == total
    assert f"Actions audited {total} 6 FAIL 0 UNKNOWN 0 PENDING {total - 6} PASS" in page["figures"]
    money = "5.00 EUR 60.00 USD Overpaid 30.00 USD Owed to customers 5.00 EUR 30.00 USD"
    assert "Open findings 5 " in page["figures"]
    assert money in page["figures"]
    assert page.rows("agents")["trader coinbase_agent_trade"] == "15 0 0 0 15 0 100% \u2013"
    assert "2026-12-13 · 2 FAIL · 2 PASS" in page["time"]
    assert "resolved 2027-01-01 02:00 Compliance" in page["reviews"]
    head = re.search("[0-9a-f]{64}", page["evidence"])[0]
    assert firm.cli("verify", "--head", head).code == 0

    claimed, others = done["refunds"] + 2, done["colleagues"]
    records = page.rows("records")
    assert records["stripe refund"] == f"{claimed + 1 + others} {claimed} 1 {others} 0 0 complete"
    assert re.fullmatch(r"\d+ 15 \? \? 0 \d incomplete", records["coinbase order"])

    raised, late = page.rows("recoveries").values()
    assert re.search("FAIL.*at most 1,000.00 USD.*PASS.*The limit was raised", raised)
    assert re.search("FAIL.*never reported.*withdrawn.*reported-late", late)
    for gap in (
        "turned off daily_notional: 15.",
        "in coinbase for actions that trader did not report, as it has no footprint",
        "Input rows rejected: 1",
        "No run finished from 2026-12-09 to 2026-12-21.",
        "No run has finished since 2026-12-31 02:00",
    ):
        assert gap in page["omissions"]


def test_a_period_and_filters(firm):
    days = ["--since", "2026-12-04", "--until", "2026-12-06"]
    page = Page(firm, *days, "--verdict", "fail", now=END)
    assert page.listed == ["FAIL", "FAIL"]
    assert "only <code>--verdict fail</code>" in page.markup
    assert page.rows("records")["stripe refund"] == "7 6 1 0 0 0 complete"
    assert page["recoveries"].endswith("None.")
    assert "rejected" not in page["omissions"]
    assert "No finding fits" in Page(firm, "--agent", "nobody", now=END)["figures"]


def test_a_limit_shortens_lists_with_a_notice_and_changes_no_figure(firm):
    whole, page = Page(firm, now=END), Page(firm, "--limit", "6", now=END)
    assert page.listed == ["FAIL"] * 6  # the closed one too
    assert "worst 6 of 92 findings. Left out: 86 PASS." in page["findings"]
    assert "lists the worst 6" in page.result.err
    assert "This list has 1 of 2 rows" in Page(firm, "--limit", "1", now=END)["recoveries"]
    for name in ("figures", "time", "agents", "records", "omissions"):
        assert page[name] == whole[name]


@pytest.mark.parametrize(
    "args",
    [["--since", "1d", "--until", "2d"], ["--verdict", "bad"], ["--out", "."], ["--out", "no/r"]],
)
def test_bad_usage_keeps_the_earlier_report(firm, args):
    Path("report.html").write_text("earlier")
    assert firm.cli("report", *args).code == 2
    assert [(file.name, file.read_text()) for file in Path().iterdir()] == [
        ("report.html", "earlier")
    ]


def test_a_run_that_could_check_nothing_is_incomplete_first(support):
    claims = [paid_back(f"r{n}", support.pay_back()[0]) for n in range(3)]
    support.without(*support.vendors)
    assert support.run(claims).code == 3
    page = Page(support)
    assert page["figures"].startswith("Incomplete.")
    assert "3 actions could not be checked" in page["figures"]
    assert "no payments source is configured" in page["figures"].lower()
    assert "some rules could not be decided" in page["figures"]
    assert page.result.err.startswith("Incomplete.")
    assert support.cli("summary").out.startswith("Incomplete  3 actions could not be checked")
    assert '"complete":false' in support.cli("summary", "--format", "json").out


def test_a_complete_audit_does_not_say_that_it_is_incomplete(night):
    assert "Incomplete" not in Page(night).markup + night.cli("summary").out


def test_an_incident_says_what_happened_and_to_which_agent(demo):
    page = Page(demo, now=demo.now)
    for text in (page["figures"], page["incidents"], demo.cli("summary").out):
        assert "ops-bot" in text
        assert "The rollback of migrate on orders-db failed" in text


def test_the_failure_rate_ignores_filters_on_verdicts(firm):
    page = Page(firm, "--verdict", "FAIL", "--by", "check", now=END)
    assert page.rows("trend")["coinbase_agent_trade"] == "6.2% 16 1 0 0 15"


def test_every_demo_record_is_counted_once(demo):
    rows = Page(demo, now=demo.now).rows("records")
    assert {name.split()[0] for name in rows} == {"coinbase", "fhir", "github", "okta", "stripe"}
    for row in rows.values():
        total, *parts = map(int, row.split()[:-1])
        assert total == sum(parts) > 0


def test_with_no_footprint_an_unclaimed_record_is_unattributed(world):
    world.buy(T0 + HOUR / 60, quote_size="7")
    world.run([claim("t", world.buy())])
    page = Page(world)
    assert page.rows("records")["coinbase order"].startswith("2 1 ? ? 0 1")
    assert "1 read while trader had no footprint" in page["records"]


def test_one_agents_footprint_does_not_clear_another(world):
    world.settings = BY_PREFIX
    world.buy(T0 + HOUR)
    world.run([claim("t", world.buy(client_order_id="bot-1"))])
    assert Page(world).rows("records")["coinbase order"] == "2 1 0 1 0 0 complete"
    world.run(
        [claim("u", world.buy(T0 + 2 * HOUR), T0 + 2 * HOUR, agent="other")], now=NIGHT + HOUR
    )
    assert Page(world, now=NIGHT + HOUR).rows("records")["coinbase order"] == "3 2 ? ? 0 1 complete"


def test_a_later_footprint_does_not_clear_what_was_read_without_its_fields(support):
    refund, charge = support.pay_back()
    support.pay_back(T0 + HOUR / 60, 500, charge)  # the agent's, and never reported
    support.run([paid_back("r", refund)])
    support.run(now=NIGHT + 60 * DAY)
    support.settings = STRIPE_FOOTPRINT
    support.run([], "--since", "1d", now=NIGHT + 90 * DAY)
    page = Page(support, now=NIGHT + 90 * DAY)
    assert page.rows("records")["stripe refund"] == "2 1 0 0 0 1 incomplete"
    assert "did not report from 2026-12-01 10:00:00 UTC to 2027-03-01" in page["omissions"]


def test_an_outage_is_a_few_lines(world):
    world.settings = FOOTPRINT
    world.run([claim("t", world.buy())])
    world.environ.clear()
    later = T0 + DAY
    world.run([claim(f"u{n}", world.buy(later), later) for n in range(5)], now=NIGHT + DAY)
    world.run(now=NIGHT + 2 * DAY)
    page = Page(world, now=NIGHT + 2 * DAY)
    assert "Undecided 5 findings: Coinbase could not be read" in page["omissions"]
    assert "2 runs, 2026-12-03 to 2026-12-04: coinbase could not be read" in page["omissions"]
    assert "as the latest failed: 1." in page["omissions"]
    assert "not listed in full from 2026-12-02 0" in page["records"]
    assert "The last run was incomplete" in page["figures"]


def test_a_period_that_is_swept_throughout_has_no_hole(world):
    world.settings, at = FOOTPRINT, T0 + timedelta(seconds=0.5)
    world.run([claim("t", world.buy(at), at)], now=NIGHT + DAY)
    assert "Not swept" not in Page(world, now=NIGHT + DAY)["omissions"]


def test_a_void_claim_is_listed_and_not_counted(world):
    world.run([claim("t", world.buy()), claim("mistake", INVENTED)])
    world.cli("review", "mistake", "--decision", "void", "--reason", "a test row")
    page = Page(world)
    assert "Actions audited 1 0 FAIL" in page["figures"]
    assert "in no figure: 1." in page["figures"]
    assert page.listed == ["FAIL", "PASS"]


@pytest.mark.parametrize("length", [1, 92, 93, 5000])
def test_the_chart_loses_nothing_and_fits(length):
    first = date(2026, 1, 1)
    days = {first + timedelta(n): {"FAIL": n % 3, "PASS": 41} for n in range(length)}
    drawn = chart(days, first, max(days), VERDICTS)
    assert len(drawn.bars) <= 92
    assert sum((bar.counts for bar in drawn.bars), Counter()) == sum(
        map(Counter, days.values()), Counter()
    )
    top = drawn.ticks[-1][0]
    for bar in drawn.bars:
        assert bar.counts.total() <= top
        assert bar.segments[-1].y == pytest.approx(100 - 100 * bar.counts.total() / top)
