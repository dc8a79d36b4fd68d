"""Claims whose amounts carry a currency's sign, as a spreadsheet saves them."""

import pytest

from tests.connectors.wallet import Wallet, credit
from tests.harness import NIGHT, PASS, T0, invoke


@pytest.fixture
def audit(tmp_path):
    def run(columns, cells, settings=""):
        with Wallet(tmp_path) as wallet:
            wallet.rows = [credit("K1", amount=1212.5)]
            wallet.fields = wallet.fields.replace("EUR", "USD") + settings
            wallet.export()
        lines = f"check,agent,at,customer,{columns}\ncredit,bot,{T0.isoformat()},C1,{cells}\n"
        (tmp_path / "claims.csv").write_text(lines)
        return invoke("run", "claims.csv", "--format", "json", now=NIGHT)

    return run


@pytest.mark.parametrize("amount", ["$1212.50", '"$1,212.50"', "US$ 1212.5", "1212.50 USD"])
def test_a_sign_that_agrees_is_accepted(audit, amount):
    assert audit("amount,currency", f"{amount},usd").only.outcome == PASS


@pytest.mark.parametrize(
    "uses", ['paid = { param = "amount", currency = "USD" }', 'paid = "amount"\nunit = "currency"']
)
def test_a_mapped_field_may_have_a_sign(audit, uses):
    result = audit("paid,unit", "$1212.50,USD", f"[checks.credit.fields]\n{uses}")
    assert result.only.outcome == PASS


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("€1212.50,USD", "'€1212.50' is in €, but the currency is USD"),
        ("CA$1212.50,USD", "is in CA$, but the currency is USD"),
        ("$1212.50 CAD,USD", "is in CAD, but the currency is USD"),
        ("$1212.50,", "amount needs a currency"),
        ("$1.212,USD", "is ambiguous"),
        ("-$1212.50,USD", "is not an amount"),
        ("$1.2k,USD", "is not an amount"),
    ],
)
def test_any_other_is_rejected_with_the_cause(audit, cells, cause):
    result = audit("amount,currency", cells)
    assert result.code == 3
    assert cause in " ".join((result.out + result.err).split())
