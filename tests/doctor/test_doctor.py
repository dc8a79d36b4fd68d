import json
import re
import socket
import tomllib
from pathlib import Path

import pytest

from auditor.config.catalogue import shipped
from tests import tutorial
from tests.clinic import FHIR_FOOTPRINT, Clinic
from tests.fakes.coinbase.keys import make_key
from tests.fakes.server import DROP, Reply
from tests.harness import HOUR, NIGHT, PASS, T0, invoke
from tests.shipping import Shipping
from tests.support import STRIPE_FOOTPRINT, Support, refunded
from tests.workplace import ScimWorkplace, Workplace
from tests.world import FOOTPRINT, World, claim

WORLDS = {
    vendor: harness
    for harness in (ScimWorkplace, Workplace, World, Support, Shipping, Clinic)
    for vendor in harness.vendors
}
KEY = "read-only key"


def populate(world):
    """One honest action, and keys that only read."""
    if isinstance(world, World):
        world.buy(NIGHT - HOUR / 2)
        world.sources["coinbase"] = f'portfolio = "{world.coinbase.portfolio_id}"'
    elif isinstance(world, Support):
        world.refund(world.sell())
        world.environ |= world.twilio.key_environ
    elif isinstance(world, Shipping):
        world.service().deploy()
    elif isinstance(world, Clinic):
        world.reschedule(world.visit())
        world.settings += FHIR_FOOTPRINT
    else:
        world.give_access()
    if "[checks." not in world.settings:
        world.settings += f"[checks.{world.check_name}]\n"


@pytest.fixture
def harness(vendor, tmp_path):
    with WORLDS[vendor](tmp_path) as world:
        populate(world)
        yield world


def diagnose(result, part):
    """Each thing tried, with its result and message."""
    assert "auditor itself failed" not in result.out, result.err
    assert result.code in (0, 1, 3), result.err
    rows = (row for row in json.loads(result.out)["doctor"] if row["part"] == part)
    return {what: (r["result"], r["message"]) for r in rows for what in r["what"].split(", ")}


def doctor(world, part, *args):
    result = world.cli("doctor", *args, "--format", "json")
    secrets = [
        value for name, value in world.environ.items() if re.search("TOKEN|SECRET|KEY", name)
    ]
    assert not any(secret in result.out + result.err for secret in secrets)
    return result.code, diagnose(result, part)


def results(lines):
    return {result for result, _ in lines.values()}


def test_every_vendor_is_tested():
    assert WORLDS.keys() == {name for name, vendor in shipped().vendors.items() if vendor.serves}


@pytest.mark.parametrize("vendor", WORLDS)
def test_healthy_then_down_then_refused_then_without_credentials(harness, vendor):
    fake, part = harness.fakes[vendor], f"sources.{vendor}"
    code, lines = doctor(harness, part)
    assert code == 0, lines
    assert "ok" in results(lines), lines
    assert results(lines) <= {"ok", "cannot tell"}, lines
    assert lines[KEY][0] == ("ok" if vendor in ("coinbase", "shopify") else "cannot tell")
    assert 0 < len(fake.requests) <= 10
    for request in (r for r in fake.requests if r.method != "GET"):
        assert request.method == "POST"
        assert request.path == "/oauth/tokens" or json.loads(request.body)["query"][:5] == "query"
    assert [file.name for file in harness.folder.iterdir()] == ["auditor.toml"]

    def assert_unreadable(cause):
        code, lines = doctor(harness, part)
        assert code == 3, lines
        assert "ok" not in results(lines), lines
        assert KEY not in lines, lines
        [message] = {message for result, message in lines.values() if result == "problem"}
        assert re.search(cause, message)
        assert "; " in message

    harness.without(*(other for other in harness.vendors if other != vendor))
    for fault, cause in ((DROP, "could not be reached"), (Reply(503), "HTTP 503")):
        fake.fault = lambda request, fault=fault: fault
        assert_unreadable(f"{cause}.*{fake.url}")
    fake.fault = None
    if vendor == "prometheus":
        fake.auth = "bearer"
    wrong = make_key().environ if vendor == "coinbase" else dict.fromkeys(fake.environ, "Wr0ng")
    harness.environ = wrong | {k: v for k, v in fake.environ.items() if k.endswith("_SID")}
    assert_unreadable(r"refused the credentials|gave no token")
    harness.environ = {}
    assert_unreadable(f"{vendor.upper()}_")


@pytest.mark.parametrize(
    ("vendor", "reply", "blames_address"),
    [
        ("jira", Reply(404), True),
        ("jira", Reply(302), True),
        ("jira", Reply(200, "<html>", {"Content-Type": "text/html"}), True),
        ("jira", Reply(403), False),
        ("prometheus", Reply(404), False),  # Its connector gives better advice.
    ],
)
def test_the_address_is_blamed_only_when_it_may_be_wrong(harness, vendor, reply, blames_address):
    harness.fakes[vendor].fault = lambda request: reply
    _, lines = doctor(harness, f"sources.{vendor}")
    assert "problem" in results(lines)
    assert ("is reachable from here" in str(lines)) == blames_address


def deny(path):
    return lambda f: setattr(f, "fault", lambda r: Reply(403) if path in r.path else None)


def put(name, value):
    return lambda fake: setattr(fake, name, value)


def drop(name, value):
    return lambda fake: getattr(fake, name).remove(value)


@pytest.mark.parametrize(
    ("vendor", "change", "what", "result", "expected_text"),
    [
        ("coinbase", put("can_view", False), "order records", "problem", "needs View"),
        ("coinbase", deny("fills"), "fill records", "problem", "403"),
        ("coinbase", put("can_trade", True), KEY, "unsafe", "has Trade"),
        ("coinbase", put("can_transfer", True), KEY, "unsafe", "has Transfer"),
        ("stripe", drop("permissions", "disputes"), "disputes", "problem", "Read on"),
        ("stripe", drop("permissions", "charges"), "refunds", "problem", "Read on"),
        ("stripe", drop("permissions", "payment_intents"), "payment intents", "warning", "Read"),
        ("shopify", drop("scopes", "read_orders"), "orders", "problem", "read_orders"),
        ("shopify", drop("scopes", "read_all_orders"), "old orders", "problem", "read_all_orders"),
        ("shopify", drop("scopes", "read_customers"), "orders", "warning", "read_customers"),
        ("shopify", put("protected_data", False), "orders", "warning", "protected"),
        ("shopify", lambda f: f.scopes.add("write_orders"), KEY, "unsafe", "write_orders"),
        ("zendesk", deny("audits"), "tickets", "problem", "scope read"),
        ("zendesk", put("admin", False), "export", "warning", "an admin"),
        ("zendesk", put("restricted", {0}), "tickets", "problem", "every ticket"),
        ("twilio", deny("Messages"), "message records", "problem", "read and list"),
        ("okta", put("forbidden", {"logs"}), "System Log", "problem", "okta.logs.read"),
        ("okta", put("forbidden", {"users"}), "users", "problem", "okta.users.read"),
        ("okta", put("forbidden", {"groups"}), "groups", "problem", "okta.groups.read"),
        ("okta", put("has_governance", False), "access requests", "problem", "governance = false"),
        ("bamboohr", put("hidden_fields", {"workEmail"}), "employees", "problem", "email"),
        ("bamboohr", deny("tables"), "employment status", "problem", "employment status"),
        ("scim", deny("Users"), "users", "problem", "list users"),
        ("jira", deny("myself"), "own user", "problem", "403"),
        ("github", drop("permissions", "deployments"), "checkout", "problem", "Deployments"),
        ("github", drop("permissions", "actions"), "checkout", "problem", "Actions"),
        ("github", drop("permissions", "contents"), "checkout", "problem", "Contents"),
        ("github", put("scopes", ["repo", "read:org"]), KEY, "unsafe", "has repo;"),
        ("github", put("scopes", ["read:org"]), KEY, "ok", "no right"),
        ("prometheus", deny("query"), "health", "problem", "403"),
        ("servicenow", put("denied_tables", {"change_request"}), "changes", "problem", "sn_change"),
        ("servicenow", put("denied_tables", {"sys_audit"}), "history", "problem", "sys_audit"),
        ("fhir", deny("Communication"), "Communication", "problem", "allowed to read"),
        ("fhir", deny("_history"), "Appointment", "problem", "allowed to read"),
        ("fhir", deny("Provenance"), "Provenance", "problem", "allowed to read"),
    ],
)
def test_too_few_rights_or_too_many(harness, vendor, change, what, result, expected_text):
    change(harness.fakes[vendor])
    code, lines = doctor(harness, f"sources.{vendor}")
    assert lines[what][0] == result, lines
    assert expected_text in lines[what][1], lines
    assert code == {"problem": 3, "unsafe": 1}.get(result, 0)


@pytest.mark.parametrize("vendor", ["stripe"])
def test_kinds_of_key_that_always_write(harness):
    harness.stripe.key = "sk_live_not_a_real_key"
    harness.environ = {"STRIPE_API_KEY": harness.stripe.key} | harness.shopify.environ
    harness.environ |= harness.twilio.environ | harness.zendesk.api_token_environ
    result = harness.cli("doctor", "--format", "json")
    assert result.code == 1
    assert result.summary["unsafe"] == 3
    for vendor in ("stripe", "twilio", "zendesk"):
        assert diagnose(result, f"sources.{vendor}")[KEY][0] == "unsafe"
    harness.environ["STRIPE_API_KEY"] = harness.stripe.test_key
    assert "test mode" in doctor(harness, "sources.stripe")[1]["charges"][1]


@pytest.mark.parametrize("vendor", ["github"])
def test_a_github_app_lists_its_permissions(harness):
    harness.environ |= harness.github.app_environ
    assert doctor(harness, "sources.github")[1][KEY][0] == "ok"
    harness.github.writable = {"deployments"}
    assert "deployments: write" in doctor(harness, "sources.github")[1][KEY][1]


@pytest.mark.parametrize("vendor", ["fhir"])
def test_a_smart_token_that_was_granted_more(harness):
    harness.environ = harness.fhir.smart_environ
    assert doctor(harness, "sources.fhir")[1][KEY][0] == "cannot tell"
    harness.fhir.extra_scopes = ["system/Appointment.cruds"]
    assert doctor(harness, "sources.fhir")[1][KEY][0] == "unsafe"


def test_only_what_the_checks_need_is_asked_for(support):
    support.without("shopify", "zendesk", "twilio")
    support.pay_back()
    support.stripe.permissions.remove("disputes")
    support.settings = STRIPE_FOOTPRINT
    assert doctor(support, "sources.stripe")[0] == 3
    rules = shipped().check("payment_refund").rules.values()
    skip = [rule.name for rule in rules if any("dispute" in name for name in rule.needs)]
    support.settings += f"[checks.payment_refund]\nskip = {skip}\n"
    code, lines = doctor(support, "sources.stripe")
    assert code == 0
    assert "disputes" not in lines
    code, lines = doctor(support, "checks.refund_workflow", "refund_workflow")
    assert code == 3
    assert "[sources.zendesk]" in lines["crm"][1]


def test_a_source_that_only_skipped_rules_read_is_not_tried(support):
    support.settings = '[checks.refund_workflow]\nskip = ["message"]\n'
    support.twilio.fault = lambda request: DROP
    code, lines = doctor(support, "sources.twilio")
    assert code == 0
    assert results(lines) == {"cannot tell"}
    assert not support.twilio.requests


def test_agents_of_the_settings_and_of_the_findings(world):
    world.run([claim("a", world.buy(), agent="stray")])
    before = world.db.read_bytes()
    world.settings = '[agents.trader]\ntoken_env = "TRADER_TOKEN"\n' + FOOTPRINT
    assert "[agents.stray.footprint]" in doctor(world, "agents.stray")[1]["footprint"][1]
    code, lines = doctor(world, "agents.trader")
    assert code == 3
    assert lines["footprint"][0] == "ok"
    assert "TRADER_TOKEN" in lines["token"][1]
    world.environ["TRADER_TOKEN"] = "a-token-that-is-long-enough"
    assert doctor(world, "agents.trader")[0] == 0
    assert world.db.read_bytes() == before


@pytest.mark.parametrize(
    ("path", "expected_text"),
    [("absent/a.db", "cannot write in"), ("auditor.toml", "not a database"), (".", "not a file")],
)
def test_a_database_that_cannot_be_used(world, path, expected_text):
    code, lines = doctor(world, "database", "--db", path)
    assert code == 3
    assert expected_text in lines["file"][1]


def test_nothing_set_up_and_bad_settings():
    result = invoke("doctor")
    assert result.code == 3
    assert "auditor init" in result.out
    assert invoke("doctor", "--format", "csv").out.startswith("part,what,result,message\n")
    Path("auditor.toml").write_text("[sources.strip]\n")
    assert invoke("doctor").code == 2


def test_a_connector_that_lists_nothing_is_not_called_ok(world, monkeypatch):
    monkeypatch.setattr("auditor.connectors.coinbase.connector.Coinbase.read", lambda *_: iter(()))
    world.sources["coinbase"] = (
        f'portfolio = "{world.coinbase.portfolio_id}"'  # This makes the doctor send a request.
    )
    assert doctor(world, "sources.coinbase")[1]["order records"][0] == "cannot tell"


def test_file_and_http_sources(tmp_path):
    tutorial.write_files(tmp_path)
    config = tmp_path / "auditor.toml"
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        text = config.read_text().replace(":8123", f":{closed.getsockname()[1]}")
        config.write_text(re.sub(r'(?m)^type = "http".*', r"\g<0>\nretries = 0", text))
        kinds = {t["type"]: f"sources.{n}" for n, t in tomllib.loads(text)["sources"].items()}
        result = invoke("doctor", "--format", "json", now=T0 + 5 * HOUR)
        assert results(diagnose(result, kinds["http"])) == {"problem"}
        assert results(diagnose(result, kinds["file"])) == {"ok"}
        bank = tmp_path / "bank.csv"
        bank.write_text(bank.read_text() + "P-9;never;-1,00;ACC-1;INV-9;Booked\n")
        [(outcome, message)] = diagnose(
            invoke("doctor", "--format", "json"), kinds["file"]
        ).values()
        assert outcome == "problem"
        assert "bank.csv:" in message


def test_the_rules_to_skip_for_a_role_with_no_source_are_named(support):
    support.without("twilio", "zendesk")
    support.settings = "[checks.refund_workflow]\n"
    for role in ("messaging", "crm"):
        advice = doctor(support, "checks.refund_workflow")[1][role][1]
        support.settings = f"[checks.refund_workflow]\n{re.search(r'skip = .*', advice)[0]}\n"
    assert support.settings.endswith('skip = ["message", "note"]\n')
    assert doctor(support, "checks.refund_workflow")[0] == 0
    result = support.run([refunded("a", support.refund(support.sell()))])
    assert result.outcomes == {"a": PASS}
    assert result.code == 0
