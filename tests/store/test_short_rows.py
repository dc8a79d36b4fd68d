"""Reports and claims are stored without what they repeat, and the views give them back whole."""

from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given
from hypothesis import strategies as st

from auditor.model.claims import STATUSES, AgentReport, claim_from
from auditor.model.time import iso
from auditor.store.actions import Actions
from auditor.store.database import connect, to_json
from auditor.store.findings import Findings
from auditor.store.ledger import Entry, Ledger
from auditor.store.short_rows import whole_report
from tests.harness import DAY, HOUR, T0
from tests.support import paid_back

RESULTS = "SELECT rule, observed, evidence FROM rule_results"
PIECES = ["a", "null", '"', "\\", "\n", "\x1f", "\x7f", "/", "é", "💸", "}", ',"status":"attempt"']
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)
texts = st.lists(st.sampled_from([*PIECES, "\0"]), max_size=3).map("".join)
zones = st.sampled_from([UTC, UTC, timezone(timedelta(hours=2))])
times = st.datetimes(datetime(1960, 1, 1), datetime(2100, 1, 1), timezones=zones)  # noqa: DTZ001


@st.composite
def reports_of_an_action(draw):
    report = st.builds(
        AgentReport,
        agent=st.just(draw(names)),
        action_id=st.just(draw(names)),
        at=times | st.just(T0),
        status=st.sampled_from(STATUSES),
        check=st.sampled_from(["payment_refund", None]),
        action=st.none() | names,
        detail=st.none() | texts,
        rollback=st.sampled_from([None, "succeeded"]),
        params=st.dictionaries(names, texts, max_size=2),
    )
    return draw(st.lists(report, min_size=1, max_size=3, unique_by=whole_report))


@given(reports_of_an_action())
def test_the_views_give_any_reports_and_their_claim_byte_for_byte(reports):
    with closing(connect(None, create=True)) as db, db.transaction():
        ledger = Ledger(db)
        for report in reports:
            assert ledger.append(Entry(report, "", T0))
            assert ledger.append(Entry(report, "", T0)) is None
        stored = db.column("SELECT report FROM full_ledger ORDER BY id")
        assert stored == [whole_report(report) for report in reports]
        entries = ledger.after(0)
        claim = claim_from([entry.report for entry in entries], "unchecked")
        Actions(db).put_reported([(claim, entries)])
        assert db.value("SELECT claim FROM full_actions") == to_json(claim)
        assert db.value("SELECT claimed_check FROM full_actions") == claim.check


def test_a_claim_does_not_repeat_its_report(support):
    ids, began = support.pay_back(T0), T0 - timedelta(seconds=5)
    attempt = paid_back("a", None, ids[1], began, status="attempt")
    support.run([attempt, paid_back("a", *ids, detail="Refunded Ann Lee.")])
    assert support.sql("SELECT claim FROM actions") == [(to_json({"began": began}),)]
    detail = "SELECT json_extract(claim, '$.detail') FROM full_actions"
    assert support.sql(detail) == [("Refunded Ann Lee.",)]


def test_a_judgement_in_other_words_does_not_repeat_the_earlier_one(support):
    refund, charge = support.pay_back(T0)
    first = support.run([paid_back("a", refund, charge)], now=T0 + HOUR).findings["a"]
    support.run(now=T0 + 3 * DAY)
    stored = "SELECT earlier_id, instr(rules, 're_') > 0 FROM history ORDER BY id"
    assert support.sql(stored) == [(None, True), (1, False)]
    with closing(connect(support.db, create=False)) as db:
        changes = [(each.at, each.headline, each.policy) for each in Findings(db).history(1)]
    assert changes == [(iso(T0 + age), first.headline, first.policy) for age in (HOUR, 3 * DAY)]
    results = {rule: rest for rule, *rest in support.sql(RESULTS)}
    assert results["no_duplicate"] == ["none", "[]"]
    assert results["refund"][1] == to_json([f"stripe:refund:{refund.id}"])
    support.prove()

    support.stripe.set_status(refund, T0 + 4 * DAY, "failed")
    assert support.run(now=T0 + 5 * DAY).findings["a"].verdict == "FAIL"
    assert support.sql(stored)[-1] == (None, True)
    support.prove()
