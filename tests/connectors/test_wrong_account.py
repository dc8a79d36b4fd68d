"""A key for another Stripe account or Coinbase portfolio gives UNKNOWN, and never FAIL."""

from itertools import count

import pytest

from tests.fakes.coinbase import FakeCoinbase
from tests.harness import DAY, HOUR, MINUTE, NIGHT, PASS, T0, UNKNOWN
from tests.support import STRIPE_FOOTPRINT, Support, paid_back
from tests.world import FOOTPRINT, World, claim

NONE_FOUND = "it has none of the ids that claims name"


class Stripe(Support):
    """`self.naming` says which id its claims give."""

    vendors = ("stripe",)
    footprint = STRIPE_FOOTPRINT

    def honest(self, name, at):
        refund, charge = self.pay_back(at)
        ids = {"refund": refund.id, "charge": charge.id, "intent": charge.payment_intent}
        return self._claim(name, at, ids[self.naming])

    def invented(self, name, at):
        prefix = {"refund": "re", "charge": "ch", "intent": "pi"}[self.naming]
        return self._claim(name, at, f"{prefix}_3Invented{at:%d%H}")

    def _claim(self, name, at, id):
        return paid_back(name, at=at, **{"refund" if self.naming == "refund" else "payment": id})

    def use_own_key(self):
        self.stripe.charge(T0 - 400 * DAY)
        self.environ["STRIPE_API_KEY"] = self.stripe.key

    def use_other_key(self, empty=False):
        if not empty:
            self.stripe.charge(T0 - 400 * DAY, account=self.stripe.other_account)
        self.environ["STRIPE_API_KEY"] = self.stripe.other_key

    def name_account(self):
        self.sources["stripe"] = f'account = "{self.stripe.account}"'


class Coinbase(World):
    """A fake has one portfolio, so another key is served by another fake."""

    footprint = FOOTPRINT

    def honest(self, name, at):
        order = self.buy(at, client_order_id=f"bot-{name}")
        return claim(
            name, at=at, **{self.naming: order.id if self.naming == "order" else f"bot-{name}"}
        )

    def invented(self, name, at):
        return claim(name, at=at, **{self.naming: f"00000000-1111-4222-8333-44444444{at:%d%H}"})

    def use_own_key(self):
        self._use(self.coinbase)

    def use_other_key(self, empty=False):
        other = self.enter_context(FakeCoinbase(seed=1))
        if not empty:
            other.place_old_order(T0 - 400 * DAY)
        self._use(other)

    def _use(self, fake):
        self.fakes["coinbase"], self.environ = fake, dict(fake.environ)

    def name_account(self):
        self.sources["coinbase"] = f'portfolio = "{self.coinbase.portfolio_id}"'


@pytest.fixture(
    params=[
        *((Stripe, naming) for naming in ("refund", "charge", "intent")),
        *((Coinbase, naming) for naming in ("order", "client_order_id")),
    ],
    ids=lambda param: param[1],
)
def world(request, tmp_path):
    kind, naming = request.param
    with kind(tmp_path) as world:
        world.naming, world.numbers = naming, count()
        world.use_own_key()
        yield world


def claims(world, kind, number):
    numbers = [next(world.numbers) for _ in range(number)]
    return [getattr(world, kind)(f"{kind}-{n}", T0 + n * HOUR) for n in numbers]


def verdicts(result):
    return {finding.verdict for finding in result.findings.values()}


def test_many_missing_ids_are_unknown(world):
    """So many records are read by listing them, which does not say that an id is missing."""
    world.settings = world.footprint
    rows = [world.honest(f"honest-{n}", T0 + n * MINUTE) for n in range(150)]
    world.use_other_key()
    assert verdicts(world.run(rows)) == {"UNKNOWN"}


@pytest.mark.parametrize("swept", [False, True])
def test_three_missing_ids_are_unknown_until_the_key_is_corrected(world, swept):
    world.settings = world.footprint if swept else ""
    rows = claims(world, "honest", 3)
    world.use_other_key()
    result = world.run(rows)
    assert list(result.outcomes.values()) == [UNKNOWN] * 3
    assert NONE_FOUND in result["honest-0"].headline
    assert result.code == 3
    assert verdicts(world.run(now=NIGHT + HOUR)) == {"UNKNOWN"}

    world.use_own_key()
    assert list(world.run(now=NIGHT + 2 * HOUR).outcomes.values()) == [PASS] * 3


def test_an_empty_account_is_unknown_until_the_key_is_corrected(world):
    rows = claims(world, "honest", 1)
    world.use_other_key(empty=True)
    finding = world.run(rows).only
    assert finding.outcome == UNKNOWN
    assert "at all" in finding.headline

    world.use_own_key()
    assert world.run(now=NIGHT + HOUR).only.outcome == PASS


@pytest.mark.parametrize("swept", [False, True])
def test_the_right_key_is_accepted_after_a_busy_wrong_account(world, swept):
    """The wrong account's records are read, as they are of the same hours as the claims."""
    world.settings = world.footprint if swept else ""
    rows = claims(world, "honest", 5)
    world.use_other_key()
    if isinstance(world, Stripe):
        charge = world.stripe.charge(T0 - DAY, account=world.stripe.other_account)
        world.stripe.refund(charge, T0 + HOUR, 1234)
    else:
        world.fakes["coinbase"].place(T0 + HOUR, quote_size="12")
    assert verdicts(world.run(rows)) == {"UNKNOWN"}
    assert world.sql("SELECT id FROM records") == []
    world.prove()
    assert verdicts(world.run(now=NIGHT + HOUR)) == {"UNKNOWN"}

    world.use_own_key()
    assert list(world.run(now=NIGHT + 2 * HOUR).outcomes.values()) == [PASS] * 5
    world.prove()


@pytest.mark.parametrize("empty", [False, True])
def test_another_account_than_the_first_is_refused(world, empty):
    assert world.run(claims(world, "honest", 1)).only.outcome == PASS
    rows = claims(world, "honest", 1)
    world.use_other_key(empty)
    result = world.run(rows, now=NIGHT + HOUR)
    assert result["honest-1"].outcome == UNKNOWN
    if empty and isinstance(world, Coinbase):  # An empty portfolio is not asked for its id.
        assert "has no orders at all" in result["honest-1"].headline
    else:
        assert "but its stored records are from" in result["honest-1"].headline
    assert "FAIL" not in verdicts(result)

    world.use_own_key()
    assert verdicts(world.run(now=NIGHT + 2 * HOUR)) == {"PASS"}


def test_one_invented_id_in_a_live_account_fails(world):
    assert world.run(claims(world, "invented", 1)).only.verdict == "FAIL"


def test_invented_ids_fail_beside_a_true_claim(world):
    result = world.run(claims(world, "honest", 1) + claims(world, "invented", 3))
    assert sorted(f.verdict for f in result.findings.values()) == ["FAIL"] * 3 + ["PASS"]


def test_invented_ids_fail_once_a_claim_has_been_confirmed(world):
    world.run(claims(world, "honest", 1))
    result = world.run(claims(world, "invented", 3), now=NIGHT + 40 * DAY)
    assert [result[f"invented-{n}"].verdict for n in (1, 2, 3)] == ["FAIL"] * 3


def test_invented_ids_fail_in_an_account_that_the_settings_name(world):
    world.name_account()
    assert verdicts(world.run(claims(world, "invented", 3))) == {"FAIL"}


def test_a_key_for_another_account_than_the_settings_name_is_unknown(world):
    world.name_account()
    rows = claims(world, "honest", 1)
    world.use_other_key()
    assert world.run(rows).only.outcome == UNKNOWN
