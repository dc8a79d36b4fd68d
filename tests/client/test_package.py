"""The client installed alone, in a Python that has nothing but the standard library."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import Distribution

import pytest

import auditor
from tests.harness import ROOT
from tests.installing import CLIENT, git_url, install
from tests.serving import token
from tests.support import AGENT

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

AGENT_PROCESS = """
from auditor_client import audited, guard_verified

audited(target="host")(lambda host: None)("web")
guard_verified(action="scale", target="db", work=int)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    install(git_url(folder / "source") + CLIENT, folder / "site")
    return folder / "site"


def run_alone(site, code, **variables):
    env = os.environ | variables | {"PYTHONPATH": str(site)}
    command = [sys.executable, "-S", "-c", code]  # -S hides every installed package.
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_it_is_the_products_own_source_with_no_dependencies(site):
    [distribution] = Distribution.discover(path=[str(site)])
    assert distribution.name == "agent-auditor-client"
    assert distribution.version == auditor.__version__
    assert distribution.requires is None
    installed = {path.name: path.read_text() for path in site.glob("auditor_client/*.py")}
    assert installed == {path.name: path.read_text() for path in ROOT.glob("auditor/client/*.py")}


def test_it_reports_to_the_server(site, served):
    server = served()
    agent = run_alone(site, AGENT_PROCESS, AUDITOR_REPORT_TO=server.url, AUDITOR_TOKEN=token(AGENT))
    assert agent.stderr == ""
    assert [(row["target"], row["status"]) for row in server.listed("ledger")] == [
        (target, status) for target in ("web", "db") for status in ("attempt", "succeeded")
    ]


def test_check_holds_says_that_it_needs_the_full_product(site):
    agent = run_alone(site, "from auditor_client import check_holds; check_holds()")
    assert "needs the full auditor" in agent.stderr
