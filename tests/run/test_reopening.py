"""Final findings that a later claim, or a later reading, bears on."""

from unittest.mock import patch

from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, NIGHT, PASS, T0
from tests.support import AGENT, paid_back

WHOLE_ACCOUNT = f"[agents.{AGENT}.footprint]\nstripe = {{}}\n"


def twins(support):
    """Two like refunds on one payment, too far apart for their claims to compete."""
    first, charge = support.pay_back()
    second, _ = support.pay_back(T0 + 40 * HOUR, charge=charge)
    return paid_back("first", first), paid_back("second", second, at=T0 + 40 * HOUR)


def test_a_late_claim_clears_a_final_duplicate(support):
    first, second = twins(support)
    finding = support.run([first], now=NIGHT + 40 * DAY).only
    assert (finding.verdict, finding.final) == ("FAIL", True)
    assert support.run([second], now=NIGHT + 41 * DAY).outcomes == {"first": PASS, "second": PASS}


def test_a_claim_that_is_made_void_accounts_for_no_duplicate(support):
    assert support.run(twins(support), now=NIGHT + 40 * DAY).code == 0
    support.cli(
        "review", "second", "--decision", "void", "--reason", "a test", now=NIGHT + 40 * DAY
    )
    assert support.run(now=NIGHT + 41 * DAY)["first"].verdict == "FAIL"


def test_an_unreported_finding_is_withdrawn_once_no_report_is_due(support):
    support.settings = WHOLE_ACCOUNT
    support.stripe.capture(support.stripe.charge(T0 - DAY, captured=False), T0, 7000)
    with (
        patch("auditor.store.runs.__version__", "an earlier one"),
        patch("auditor.connectors.records.payments.Refund.needs_report", lambda _: True),
    ):
        assert support.run().only.verdict == "FAIL"
    result = support.run(now=NIGHT + DAY)
    assert (result.code, result.findings) == (0, {})
    [(headline,)] = support.sql("SELECT headline FROM history ORDER BY id DESC LIMIT 1")
    assert headline == "Withdrawn: no report is due for the released hold of 30.00 USD."


def test_it_is_not_withdrawn_while_the_source_cannot_tell_a_refund_from_a_release(support):
    support.settings = WHOLE_ACCOUNT
    charge = support.stripe.charge(T0 - DAY, captured=False)
    support.stripe.capture(charge, T0 - HOUR, 7000, old_version=False)
    support.pay_back(charge=charge, metadata={})
    assert support.run().only.verdict == "FAIL"
    support.stripe.fault = lambda request: (
        Reply(403) if "balance_transaction" in str(request) else None
    )
    support.settings += (
        "[guard]\nunsafe_refusals = 6\n"  # New settings have every record read again.
    )
    assert support.run(now=NIGHT + DAY).only.verdict == "FAIL"
    assert "may be only the release" in str(support.sql("SELECT body FROM records"))
