"""Twilio's traps."""

import pytest

from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, NIGHT, PASS, SECOND, T0
from tests.support import refunded


@pytest.mark.parametrize("whole_days", [True, False])
@pytest.mark.parametrize("at", [T0, T0 + 14 * HOUR + SECOND, T0 + 14 * HOUR + 3 * SECOND])
def test_a_message_is_found_on_any_page_and_either_side_of_midnight(support, at, whole_days):
    support.twilio.whole_days, support.twilio.max_page = whole_days, 2
    sale = support.refund(support.sell(), at)
    for n in range(5):
        support.twilio.message(at + n * SECOND, "+14155559999")
    assert support.run([refunded("r", sale, at)]).only.outcome == PASS
    assert support.sql("SELECT count(*) FROM records WHERE id LIKE 'SM%'") == [(1,)]


@pytest.mark.parametrize("named", [True, False])
def test_retention(support, named):
    support.twilio.retention, support.sources["twilio"] = 7 * DAY, "retention_days = 7"
    sale = support.refund(support.sell())
    claims = [refunded("r", sale, message=sale.message if named else None)]
    support.run(claims)
    finding = support.run(now=T0 + 31 * DAY).only
    assert finding.outcome == PASS
    assert finding.final is True
    support.db.unlink()
    finding = support.run(claims, now=T0 + 31 * DAY).only
    assert (finding.verdict, finding.headline) == (
        "UNKNOWN",
        "Twilio keeps messages for 7 days only.",
    )


def test_an_inbound_message_does_not_count_as_telling_the_customer(support):
    sale = support.refund(support.sell(), omit=["message"])
    inbound = support.twilio.message(T0, "+14155550199", "received", sale.phone, "inbound")
    assert support.run([refunded("r", sale, message=inbound)]).only.having("broken") == ["message"]


def test_a_message_id_with_no_twilio_source_is_unknown(support):
    sale = support.refund(support.sell())
    support.without("twilio")
    finding = support.run([refunded("r", sale, message=sale.message)]).only
    assert finding.verdict == "UNKNOWN"
    assert "TWILIO_ACCOUNT_SID" in finding.headline


def test_an_api_key_and_a_replay_without_one(support, tmp_path):
    support.environ |= support.twilio.key_environ | {"TWILIO_AUTH_TOKEN": ""}
    claims = [refunded("r", support.refund(support.sell()))]
    assert support.run(claims, "--record", tmp_path / "recording").only.outcome == PASS
    support.db.unlink()
    support.environ = {}
    assert (
        support.run(claims, "--replay", tmp_path / "recording", now=NIGHT + DAY).only.outcome
        == PASS
    )


def unmessaged_order(support):
    return support.refund(support.sell(), omit=["message"])


@pytest.mark.parametrize("named", [True, False])
def test_a_redacted_number_is_unknown(support, named):
    support.twilio.redacts_numbers = True
    sale = support.refund(support.sell())
    claims = [refunded("r", sale, message=sale.message if named else None)]
    finding = support.run(claims, "--record", "recording").only
    assert finding.verdict == "UNKNOWN"
    assert "redacted" in finding.headline
    assert (
        support.run(claims, "--replay", "recording", "--db", "again.db").only.headline
        == finding.headline
    )


def test_a_redacted_number_of_another_time_excuses_nothing(support):
    support.twilio.redacts_numbers = True
    support.twilio.message(T0 + 5 * HOUR)
    assert support.run([refunded("r", unmessaged_order(support))]).only.having("broken") == [
        "message"
    ]


def test_a_message_left_at_sent_holds_and_says_so(support):
    sale = unmessaged_order(support)
    support.twilio.message(T0, sale.phone, "sent")
    finding = support.run([refunded("r", sale)]).only
    assert finding.outcome == PASS
    assert "sent, with no receipt from the carrier" in finding.rule("message")["message"]


def test_a_late_receipt_of_failure_undoes_a_sent_message(support):
    sale = unmessaged_order(support)
    message = support.twilio.message(T0, sale.phone, "sent")
    support.twilio.set_status(message, NIGHT + HOUR, "undelivered")
    assert support.run([refunded("r", sale)]).only.outcome == PASS
    assert support.run(now=NIGHT + DAY).only.having("broken") == ["message"]


def test_a_sent_message_outlasts_twilios_retention(support):
    support.twilio.retention, support.sources["twilio"] = 7 * DAY, "retention_days = 7"
    sale = unmessaged_order(support)
    support.twilio.message(T0, sale.phone, "sent")
    support.run([refunded("r", sale)], now=T0 + 4 * DAY)
    assert support.run(now=T0 + 31 * DAY).only.final


@pytest.mark.parametrize("status", ["accepted", "scheduled", "queued", "sending"])
def test_an_unsent_message_is_waited_for_without_its_id(support, status):
    support.twilio.max_page, sale = 2, unmessaged_order(support)
    support.twilio.message(T0, sale.phone, status, sent_at=NIGHT + HOUR)
    for hour in range(1, 6):
        support.twilio.message(T0 + hour * HOUR, "+14155559999")
    assert support.run([refunded("r", sale)]).only.verdict == "PENDING"
    assert support.run(now=NIGHT + DAY).only.outcome == PASS


def test_a_message_that_stays_queued_is_still_read_days_later(support):
    sale = unmessaged_order(support)
    support.twilio.message(T0, sale.phone, "queued")
    support.run([refunded("r", sale)])
    finding = support.run((), "--full", now=NIGHT + 5 * DAY).only
    assert (finding.outcome, finding.stale) == (("FAIL", "contradicted", "message"), False)


def test_a_failed_search_for_unsent_messages_affects_only_claims_without_one(support):
    support.twilio.fault = lambda request: None if "DateSent>" in request.query else Reply(500)
    result = support.run(
        [
            refunded("told", support.refund(support.sell())),
            refunded("untold", unmessaged_order(support)),
        ]
    )
    assert result["told"].outcome == PASS
    assert result["untold"].verdict == "UNKNOWN"


def test_a_replay_repeats_a_failed_search_for_unsent_messages(support):
    support.twilio.fault = lambda request: (
        None if "DateSent>" in request.query else Reply(200, "<html>")
    )
    claims = [refunded("untold", unmessaged_order(support))]
    assert support.run(claims, "--record", "recording").only.verdict == "UNKNOWN"
    assert (
        support.run(claims, "--replay", "recording", "--db", "again.db").only.verdict == "UNKNOWN"
    )


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    "odd",
    [{"date_created": 10**17}, {"status": "teleported"}, {"status": None}, {"direction": "new"}],
)
def test_a_malformed_message_affects_only_its_own_claim(support, odd, named):
    plain, other = support.refund(support.sell()), support.refund(support.sell())
    support.twilio.overrides[other.message.id] = odd
    claims = [refunded("plain", plain), refunded("untold", unmessaged_order(support))]
    result = support.run(
        [*claims, refunded("odd", other, message=other.message if named else None)]
    )
    assert result["plain"].outcome == PASS
    assert result["untold"].verdict == "FAIL"
    assert result["odd"].having("unknown") == ["message"]
