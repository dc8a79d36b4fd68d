import gc
import socket
from contextlib import ExitStack
from ipaddress import ip_address

import pytest

from tests.harness import MINUTE, T0
from tests.serving import Server
from tests.support import STRIPE_FOOTPRINT, Support, paid_back
from tests.world import World

pytest.register_assert_rewrite(
    "tests.scenarios",
    "tests.connectors.sql_contract",
    "tests.connectors.sql_nights_contract",
    "tests.peers.sql_server_contract",
)


def pytest_collection_finish():
    """Keep the garbage collector from scanning every module, as the command line also does."""
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """Every test runs in its own folder, and fails before it can look up any other host."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host != "localhost" and not (host[0].isdigit() and ip_address(host).is_loopback):
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def world(tmp_path):
    with World(tmp_path) as harness:
        yield harness


@pytest.fixture
def coinbase(world):
    return world.coinbase


@pytest.fixture
def served(support):
    """Starts `auditor serve` on the support agent's settings, with any further options."""
    with ExitStack() as stack:
        yield lambda *args: stack.enter_context(Server(support, *args))


@pytest.fixture
def support(tmp_path):
    with Support(tmp_path) as harness:
        yield harness


@pytest.fixture(autouse=True)
def spool(tmp_path, monkeypatch):
    """Keeps the reports that agents spool out of the home folder."""
    monkeypatch.setenv("AUDITOR_SPOOL", str(tmp_path / "spool"))
    return tmp_path / "spool"


@pytest.fixture
def night(support):
    """One run: refunds that are honest, of the wrong amount, over the limit and invented."""
    support.settings = STRIPE_FOOTPRINT
    support.refunds = {
        name: support.pay_back(
            T0 + n * MINUTE, amount, support.stripe.charge(T0 - 9 * MINUTE, 90000)
        )[0]
        for n, (name, amount) in enumerate({"honest": 3000, "wrong": 4000, "big": 30000}.items())
    }
    support.claims = [
        paid_back(name, refund, at=T0 + 3 * MINUTE, amount="300" if name == "big" else "30")
        for name, refund in support.refunds.items()
    ]
    support.claims.append(paid_back("invented", "re_nosuch", amount="12.50", currency="EUR"))
    support.first = support.run(support.claims)
    return support
