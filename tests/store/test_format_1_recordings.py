"""A recording of version 0.1.0 answers only those of today's requests whose answers it holds."""

import json
from contextlib import closing
from pathlib import Path

import httpx
import pytest

from auditor.connectors.transport.recording import Replayer
from auditor.model.digests import DigestKey
from tests.harness import invoke

RECORDINGS = Path(__file__).parent / "format1" / "vendors"
VERDICTS = json.loads((RECORDINGS / "verdicts.json").read_text())
UNRECORDED = "the recording does not hold a request that this run needs"
# By recording and action, a rule that now needs a read that was never made.
NEVER_READ = {
    "coinbase_no_orders": {"invented": "order_placed"},
    "github": {"stuck": "pipeline"},
    "github_comparisons": {"long": "not_rolled_back"},
    "github_runs": {"success": "pipeline", "failure": "pipeline"},
    "servicenow": {"expired": "change_record"},
    "stripe": {"retried": "no_duplicate"},
    "twilio": {"untold": "message"},
}
# The settings that say outright what version 0.1.0 assumed.
UPGRADES = {"servicenow": "environment_field = false", "fhir": "sees_all = true"}


@pytest.mark.parametrize("name", VERDICTS)
def test_a_verdict_stands_unless_it_needs_a_read_that_was_never_made(name):
    folder = RECORDINGS / name
    sources = json.loads((folder / "recording.json").read_text())["sources"]
    settings = [file.read_text() for file in folder.glob("auditor.toml")]
    settings += [f"[sources.{source}]\n{UPGRADES[source]}" for source in UPGRADES.keys() & sources]
    Path("auditor.toml").write_text("\n".join(settings))

    result = invoke("run", "--replay", folder, folder / "claims.jsonl", "--format", "json")

    never_read = NEVER_READ.get(name, {})
    verdicts = {action: finding.verdict for action, finding in result.findings.items()}
    assert verdicts == VERDICTS[name] | dict.fromkeys(never_read, "UNKNOWN")
    for action, rule in never_read.items():
        assert rule in result[action].having("unknown")
        assert UNRECORDED in result[action].headline


def test_a_second_night_replays_although_its_actions_would_now_be_asleep():
    for night in sorted((RECORDINGS.parent / "two_nights").iterdir()):
        settings = [file.read_text() for file in night.glob("auditor.toml")]
        Path("auditor.toml").write_text("".join(settings))
        result = invoke("run", "--replay", night, *night.glob("claims.*"), "--format", "json")
    assert result.summary["stale"] == 0
    assert result["failed-later"].outcome == ("FAIL", "confirmed", "refund_stands")


@pytest.mark.parametrize(("target", "full"), [("/v1/refunds?a=1", True), ("/v1/events?a=1", False)])
def test_a_night_that_read_a_change_feed_is_replayed_with_it(target, full):
    with closing(Replayer(write("stripe", {f"GET {target}": page()}), DigestKey(str))) as replayer:
        assert replayer.full == full


def ask(folder, source, target, body=None):
    """The body of the reply, or None if there is no reply."""
    request = httpx.Request("POST" if body else "GET", f"http://127.0.0.1{target}", json=body)
    with closing(Replayer(folder, DigestKey(str))) as replayer:
        reply = replayer.replay(source, request)
    return None if reply == UNRECORDED else reply.json()


def write(source, replies, format=1, type=None):
    folder = Path("recording")
    folder.mkdir()
    sources = {source: {"type": type or source}}
    manifest = {"format": format, "recorded_at": "2026-12-02T02:00:00Z", "sources": sources}
    (folder / "recording.json").write_text(json.dumps(manifest))
    exchanges = (
        {"source": source, "request": request, "status": 200, "body": json.dumps(body)}
        for request, body in replies.items()
    )
    (folder / "http.jsonl").write_text("".join(json.dumps(each) + "\n" for each in exchanges))
    return folder


@pytest.mark.parametrize(
    ("ids", "expected"), [("1002,77", [1002]), ("77", []), ("1001,1003", None)]
)
def test_tickets_are_given_only_if_each_was_asked_for(ids, expected):
    target = f"/api/v2/tickets/show_many?ids={ids}&include=users"
    reply = ask(RECORDINGS / "zendesk", "zendesk", target)
    assert (reply and [ticket["id"] for ticket in reply["tickets"]]) == expected


def appointment(id, slot):
    return {"resource": {"resourceType": "Appointment", "id": id, "slot": [{"reference": slot}]}}


def bundle(*entries, **fields):
    return {"resourceType": "Bundle", "entry": list(entries), **fields}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("slot=Slot/a", ["1"]),
        ("slot=Slot/a,Slot/b", ["1"]),
        ("slot=Slot/b", None),  # It was found empty only as part of a list.
        ("slot=Slot/a,Slot/never", None),
        ("slot=Slot/a&status=booked", None),
        ("slot=Slot/paged", None),
        ("slot=Slot/ignored,Slot/a", None),
    ],
)
def test_a_search_is_answered_only_from_whole_searches_by_its_values(query, expected):
    further = [{"relation": "next", "url": "?page=2"}]
    replies = {
        "GET /Appointment?slot=Slot/a,Slot/b,Slot/c": bundle(
            appointment("1", "Slot/a"), appointment("2", "Slot/c")
        ),
        "GET /Appointment?slot=Slot/paged,Slot/d": bundle(
            appointment("3", "Slot/paged"), link=further
        ),
        "GET /Appointment?slot=Slot/ignored,Slot/e": bundle(appointment("4", "Slot/other")),
    }
    reply = ask(write("fhir", replies), "fhir", f"/Appointment?{query}")
    assert (reply and [entry["resource"]["id"] for entry in reply["entry"]]) == expected


@pytest.mark.parametrize(("ids", "held"), [(["appt-3"], True), (["appt-3", "never"], False)])
def test_a_batch_of_histories_is_given_only_if_each_was_read(ids, held):
    urls = [f"Appointment/{id}/_history?_count=200" for id in ids]
    batch = bundle(*({"request": {"method": "GET", "url": url}} for url in urls), type="batch")
    reply = ask(RECORDINGS / "fhir", "fhir", "/fhir/R4", batch)
    if held:
        [history] = reply["entry"]
        assert {entry["resource"]["id"] for entry in history["resource"]["entry"]} == {"appt-3"}
    else:
        assert reply is None


def refunds(first, last, after=None):
    target = f"/v1/refunds?limit=100&created[gte]={first}&created[lte]={last}"
    return f"{target}&starting_after=re_{after}" if after else target


def page(*times, more=False):
    return {"data": [{"id": f"re_{time}", "created": time} for time in times], "has_more": more}


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (refunds(120, 180), page(170, 150)),
        (refunds(120, 180, after=170), page(150)),
        (refunds(120, 140), page()),
        (refunds(50, 160), page(150, 110, more=True)),
        (refunds(50, 160, after=110), None),
        (refunds(120, 250), None),
        (refunds(340, 400), page(390, more=True)),  # The second of 350 was not read to its end.
        ("/v1/refunds?limit=100&charge=ch_1", None),
    ],
)
def test_a_window_is_given_only_as_far_as_it_was_listed(target, expected):
    replies = {
        f"GET {refunds(100, 200)}": page(190, 170, more=True),
        f"GET {refunds(100, 200, after=170)}": page(150, 110),
        f"GET {refunds(300, 400)}": page(390, 350, more=True),
    }
    assert ask(write("stripe", replies), "stripe", target) == expected


def test_employees_are_not_listed_if_one_number_was_never_read():
    listing = {"data": [{"employeeId": "1"}, {"employeeId": "2"}], "meta": {"page": {}}}
    replies = {
        "GET /api/v1/employees?fields=status&page%5Blimit%5D=100": listing,
        "GET /api/v1/employees/1?fields=employeeNumber": {"employeeNumber": "7"},
    }
    target = "/api/v1/employees?fields=employeeNumber%2ChireDate&page%5Blimit%5D=2500"
    assert ask(write("bamboohr", replies), "bamboohr", target) is None


@pytest.mark.parametrize(
    ("format", "type", "expected"),
    [(1, "shopify", {"a": 1}), (1, "http", None), (2, "shopify", None)],
)
def test_only_shopifys_old_queries_are_matched_by_name(format, type, expected):
    folder = write("shop", {'POST /graphql {"query":"query Q { a }"}': {"a": 1}}, format, type)
    assert ask(folder, "shop", "/graphql", {"query": "query Q { a b }"}) == expected
