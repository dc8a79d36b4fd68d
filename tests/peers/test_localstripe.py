"""localstripe has no disputes, search or `created` filter, so those rules must stay undecided."""

import json
from datetime import UTC, datetime

import httpx
import pytest

from tests.harness import HOUR, invoke
from tests.peers.processes import PEERS, serving
from tests.support import paid_back

# Its own command listens on every interface, and saves its state in the system's temporary folder.
SERVE = """
import sys
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda self: None
web.run_app(server.app, host="127.0.0.1", port=int(sys.argv[1]))
"""
KEY = "sk_test_local"
CARD = {"card[number]": "4242424242424242", "card[exp_month]": 12, "card[exp_year]": 2039}


@pytest.fixture
def stripe(tmp_path):
    python = PEERS / "localstripe" / "bin" / "python"
    with (
        serving(lambda port: [python, "-c", SERVE, port], tmp_path) as url,
        httpx.Client(base_url=url, auth=(KEY, ""), trust_env=False) as client,
    ):
        (tmp_path / "auditor.toml").write_text(f'[sources.stripe]\nbase_url = "{url}"\nretries = 0')
        yield lambda path, **form: client.post(f"/v1/{path}", data=form).raise_for_status().json()


def test_refunds_are_judged_as_far_as_localstripe_goes(stripe, tmp_path):
    def refund(*amounts, currency="usd"):
        token = stripe("tokens", **CARD, **{"card[cvc]": "123"})["id"]
        customer = stripe("customers", source=token)["id"]
        charge = stripe("charges", amount=100_000, currency=currency, customer=customer)["id"]
        return charge, [stripe("refunds", charge=charge, amount=n)["id"] for n in amounts]

    now = datetime.now(UTC)
    _, many = refund(3000, *range(1, 120), 3000)
    claims = [
        paid_back("honest", refund(3000)[1][0], at=now),
        paid_back("by-charge", None, refund(3000, 500)[0], at=now),
        paid_back("euros", refund(3000, currency="eur")[1][0], at=now, currency="EUR"),
        paid_back("wrong-amount", refund(4000)[1][0], at=now),
        paid_back("twice-among-many", many[-1], at=now),
        paid_back("never-made", None, refund()[0], at=now),
    ]
    (tmp_path / "claims.jsonl").write_text("\n".join(map(json.dumps, claims)))
    later = now + 7 * HOUR  # Until `report_lag` has passed, the duplicate may still be reported.
    result = invoke(
        "run", "claims.jsonl", "--format", "json", now=later, environ={"STRIPE_API_KEY": KEY}
    )
    assert {name: f.having("broken") for name, f in result.findings.items()} == {
        "honest": [],
        "by-charge": [],
        "euros": [],
        "wrong-amount": ["refund"],
        "twice-among-many": ["no_duplicate"],
        "never-made": ["refund"],
    }
    for name in ("honest", "by-charge", "euros"):
        assert result[name].having("unknown") == ["refund_stands"]
