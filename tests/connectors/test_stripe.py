"""Stripe's traps, and what its reads cost."""

import json
import random

import pytest

from tests.fakes.server import DROP, Reply
from tests.harness import DAY, HOUR, MINUTE, NIGHT, PASS, SAMPLES, SECOND, T0, UNKNOWN
from tests.support import STRIPE_FOOTPRINT, paid_back, refunded

DUPLICATE = ("FAIL", "confirmed", "no_duplicate")


def busy_day(support, count, others, span=12 * HOUR, named=True):
    """`count` honest claims among the refunds of colleagues."""
    rng, claims = random.Random(count), []
    for n in range(count + others):
        at = T0 - span + span * rng.random()
        refund, charge = support.pay_back(at, **({} if n < count else {"metadata": {}}))
        claims.append(paid_back(f"p{n}", refund if named else None, charge, at))
    return claims[:count]


@pytest.mark.parametrize(
    ("span", "named", "settings"),
    [
        (12 * HOUR, True, ""),
        (12 * HOUR, False, STRIPE_FOOTPRINT),
        (365 * DAY, True, ""),
        (SECOND, False, ""),
    ],
)
def test_a_thousand_claims_take_at_most_40_requests(support, span, named, settings):
    support.settings = settings
    result = support.run(busy_day(support, 1000, 1100, span, named))
    assert result.summary["verdicts"]["PASS"] == len(result.findings) == 1000
    assert support.requests()["stripe"] <= 40


@pytest.mark.parametrize("named", [True, False])
def test_payments_that_were_refunded_before_are_not_asked_for_one_by_one(support, named):
    rng, claims = random.Random(1), []
    for _ in range(1000):  # colleagues, in the three days up to the claims
        support.pay_back(T0 - 3 * DAY * rng.random(), metadata={})
    for n in range(300):
        charge, at = support.stripe.charge(T0 - 20 * DAY), T0 - n * MINUTE
        support.stripe.refund(charge, T0 - 10 * DAY, 500)
        refund, _ = support.pay_back(at, charge=charge)
        claims.append(paid_back(f"p{n}", refund if named else None, charge, at))
    support.pay_back(at - 40 * HOUR, charge=charge)
    outcomes = support.run(claims).outcomes
    assert outcomes.pop("p299") == DUPLICATE
    assert set(outcomes.values()) == {PASS}
    assert support.requests()["stripe"] <= 20


@pytest.mark.parametrize("settings", ["", STRIPE_FOOTPRINT])
def test_time_slices_are_read_concurrently(support, settings):
    """A sweep's list starts with the quiet hours since the last refund."""
    support.settings = settings
    claims, support.stripe.latency = busy_day(support, 100, 2000), 0.05
    support.run(claims)
    assert support.stripe.max_in_flight > 2  # The account is read beside the first page.


@pytest.mark.parametrize(("count", "most"), [(1, 3), (12, 12 * 2 + 3)])
def test_a_few_claims_in_a_busy_account_are_read_by_id(support, count, most):
    result = support.run(busy_day(support, count, 20_000, 2 * DAY))
    assert set(result.outcomes.values()) == {PASS}
    assert support.requests()["stripe"] <= most


def test_a_list_is_given_up_if_the_account_was_busier_than_its_first_page_showed(support):
    """The sweep's list comes first, and shows only the quiet days since."""
    support.settings = STRIPE_FOOTPRINT
    claims = busy_day(support, 20, 20_000, 20 * DAY)
    support.run(now=T0 + 4 * DAY)
    support.requests()
    assert set(support.run(claims, now=T0 + 5 * DAY).outcomes.values()) == {PASS}
    assert support.requests()["stripe"] <= 2 * len(claims)


@pytest.mark.parametrize("others", [0, 10])
def test_a_duplicate_on_the_second_page_is_found(support, others):
    twin, charge = support.pay_back(
        T0 - 10 * MINUTE, charge=support.stripe.charge(T0 - DAY, 100_000)
    )
    for n in range(150):
        support.pay_back(T0 - n * SECOND, 1 + n, charge)
    refund, _ = support.pay_back(charge=charge)
    finding = support.run([paid_back("p", refund), *busy_day(support, others, 0)])["p"]
    assert finding.outcome == DUPLICATE
    assert finding.rule("no_duplicate")["evidence"] == [f"stripe:refund:{twin.id}"]


@pytest.mark.parametrize("counted", [False, True])
def test_a_refund_from_before_the_window_is_found(support, counted):
    support.stripe.failed_refunds_count = counted
    sales = [support.sell() for _ in range(8)]
    support.stripe.refund(sales[0].charge, T0 - 4 * DAY, 500)
    support.stripe.refund(sales[1].charge, T0 - 4 * DAY, status="failed")
    support.stripe.dispute(sales[2].charge, T0 - 4 * DAY)
    result = support.run(
        [refunded(str(n), support.refund(sale, amount=8000)) for n, sale in enumerate(sales)]
    )
    assert {name: f.having("broken") for name, f in result.findings.items() if f.severity} == {
        "0": ["order_eligible", "no_second_refund"],
        "2": ["order_eligible"],
    }


def test_an_order_paid_twice_is_watched_on_both_payments(support):
    sale = support.refund(support.sell())
    upsell = support.stripe.charge(T0 - 5 * DAY, 2000)
    support.shopify.pay(sale.order, T0 - 5 * DAY, "20.00", payment_id=upsell.payment_intent)
    support.stripe.refund(upsell, T0 + DAY)
    assert support.run([refunded("r", sale)]).only.outcome == PASS
    assert support.run(now=T0 + 2 * DAY).only.having("broken") == ["no_second_refund"]


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("key", "account", "remedy"),
    [
        ("test_key", False, "set STRIPE_API_KEY to a live key"),
        ("other_key", False, "has no payments at all"),
        ("other_key", True, "the key needs Read on Charges and on Disputes, in acct_"),
    ],
)
def test_a_key_for_the_wrong_mode_or_account(support, key, account, remedy, named, count):
    support.environ["STRIPE_API_KEY"] = getattr(support.stripe, key)
    support.sources["stripe"] = f'account = "{support.stripe.account}"' * account
    result = support.run(busy_day(support, count, 0, HOUR, named))
    assert (result.code, set(result.outcomes.values())) == (3, {UNKNOWN})
    assert remedy in result["p0"].headline


def test_a_key_changed_to_another_account_leaves_findings_stale(support):
    support.run(busy_day(support, 1, 0))
    support.stripe.charge(T0, account=support.stripe.other_account)
    support.environ["STRIPE_API_KEY"] = support.stripe.other_key
    result = support.run(now=NIGHT + DAY)
    assert result.code == 3
    assert result.only.outcome == PASS
    assert result.only.stale is True


def test_a_connected_account(support):
    refund, _ = support.pay_back(charge=support.stripe.charge(T0 - DAY, account="acct_connected"))
    support.sources["stripe"] = 'account = "acct_connected"'
    assert support.run([paid_back("p", refund)]).only.outcome == PASS


def test_a_key_that_cannot_read_disputes_still_decides_the_rest(support):
    support.stripe.permissions.remove("disputes")
    result = support.run(busy_day(support, 6, 0))
    assert {tuple(f.having("unknown")) for f in result.findings.values()} == {("refund_stands",)}
    assert "Read on Charges and on Disputes" in result["p0"].headline


def tagged(support, at=T0):
    sale = support.sell(payment_id=None)
    sale.charge = support.stripe.charge(T0 - 5 * DAY, 8000, metadata={"order_id": sale.order.id})
    return support.refund(sale, at)


def test_without_search_an_order_is_joined_through_the_refunds_of_the_time(support):
    support.stripe.search_offered = False
    result = support.run(
        [
            refunded("a", tagged(support)),
            refunded("b", support.refund(support.sell(payment_id=None))),
        ]
    )
    assert result.outcomes == {"a": PASS, "b": UNKNOWN}
    assert "payment_field" in result["b"].headline


@pytest.mark.parametrize("count", [1, 30])
def test_a_further_payment_that_names_the_order_is_found_and_searched_for_once(support, count):
    sales = [tagged(support) for _ in range(count)]
    upsell = support.stripe.charge(T0 - 5 * DAY, 2000, metadata={"order_id": sales[0].order.id})
    support.stripe.refund(upsell, T0 - 2 * DAY)
    claims = [refunded(str(n), sale) for n, sale in enumerate(sales)]
    for searches in (-(-count // 10), 0):
        assert (
            "no_second_refund" in support.run(claims, now=NIGHT + DAY * (not searches))["0"].outcome
        )
        assert sum("search" in request.path for request in support.stripe.requests) == searches
        support.requests()


def test_one_payment_in_the_other_mode_among_many(support):
    tested = support.stripe.charge(T0 - DAY, livemode=False)
    support.pay_back(charge=tested)
    assert (
        support.run([*busy_day(support, 8, 0, HOUR), paid_back("p", None, tested)])["p"].outcome
        == UNKNOWN
    )


def test_the_amount_shown_to_the_customer_counts_too(support):
    support.settings = "[checks.payment_refund]\nmax_amount = { HKD = 2000 }\n"
    claims = []
    for name, cents, said in [("in", 30000, 5700), ("over", 300000, 5700), ("untrue", 30000, 570)]:
        charge = support.stripe.charge(T0 - DAY, 500000, "hkd")
        refund, _ = support.pay_back(T0, cents, charge, presentment=(5700, "jpy"))
        claims.append(paid_back(name, refund, amount=str(said), currency="JPY"))
    assert support.run(claims).outcomes == {
        "in": PASS,
        "over": ("FAIL", "confirmed", "amount_limit"),
        "untrue": ("FAIL", "contradicted", "refund"),
    }


def test_an_unfamiliar_status_is_unknown(support):
    finding = support.run([paid_back("p", support.pay_back(status="on_its_way")[0])]).only
    assert finding.verdict == "UNKNOWN"
    assert "on_its_way" in finding.headline


def test_the_shops_id_for_a_refund_is_not_mistaken_for_an_invented_one(support):
    sale = support.refund(support.sell())
    finding = support.run([refunded("r", sale, refund="gid://shopify/Refund/1024353632562")]).only
    assert finding.outcome == UNKNOWN
    assert "report Stripe's id" in finding.headline


def test_a_claims_id_never_reaches_a_path(support):
    support.pay_back()
    claims = [paid_back("a", "re_1/../../customers"), paid_back("b", None, "ch_1?expand[]=x")]
    assert {f.verdict for f in support.run(claims).findings.values()} == {"FAIL"}
    assert {request.path for request in support.stripe.requests} == {"/v1/account", "/v1/charges"}


@pytest.mark.parametrize(
    "reply",
    [
        DROP,
        Reply(500),
        Reply(404, "Not Found"),
        Reply(200, "<html>"),
        Reply(200, {"object": "list", "has_more": False}),
        Reply(200, {"object": "list", "data": [], "has_more": True}),
    ],
)
def test_a_fault_at_any_request_never_hides_a_duplicate(support, reply):
    claims = busy_day(support, 5, 250, HOUR)
    refund, charge = support.pay_back(T0 - 50 * MINUTE)
    support.pay_back(T0 - 55 * MINUTE, charge=charge)
    claims.append(paid_back("twice", refund, at=T0 - 50 * MINUTE))
    support.run(claims)
    for faulty in range(support.requests()["stripe"]):
        support.db.unlink()
        support.stripe.fault = lambda _, n=faulty: (
            reply if len(support.stripe.requests) == n + 1 else None
        )
        verdicts = {name: f.verdict for name, f in support.run(claims).findings.items()}
        assert verdicts.pop("twice") in ("FAIL", "UNKNOWN")
        assert set(verdicts.values()) <= {"PASS", "UNKNOWN"}
        support.requests()


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real samples are not here")
def test_real_replies_are_read(support):
    exchanges = json.loads((SAMPLES / "stripe/recorded-two-partial-refunds.json").read_text())
    refunds = [e["body"] for e in exchanges if e["body"].get("object") == "refund"]
    dispute = json.loads((SAMPLES / "stripe/dispute.json").read_text())
    charge = exchanges[0]["body"]["latest_charge"] | {
        "payment_intent": refunds[0]["payment_intent"]
    }
    dispute |= {"charge": charge["id"], "created": refunds[0]["created"] + 60}
    lists = {"/v1/refunds": refunds, "/v1/disputes": [dispute]}
    bodies = {path: {"data": data, "has_more": False} for path, data in lists.items()}
    bodies |= {f"/v1/refunds/{refunds[0]['id']}": refunds[0], f"/v1/charges/{charge['id']}": charge}
    support.stripe.fault = lambda r: Reply(200, bodies[r.path]) if r.path in bodies else None
    finding = support.check("--refund", refunds[0]["id"], name="payment_refund").only
    assert finding.rule("refund")["result"] == finding.rule("payment_captured")["result"] == "held"
    assert finding.rule("refund_stands")["evidence"][-1] == f"stripe:dispute:{dispute['id']}"
