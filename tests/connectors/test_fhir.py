"""FHIR servers differ in almost everything. No difference may turn into a wrong verdict."""

import json
from itertools import count

import pytest

from auditor.connectors.fhir import FHIR
from auditor.connectors.fhir.replies import Bundle, Entry, Resource
from auditor.connectors.fhir.translate import from_current, from_history
from tests.clinic import BOT, CHECK, FHIR_FOOTPRINT, Clinic, moved
from tests.fakes.fhir import FakeFhir
from tests.fakes.fhir.shapes import by_identifier
from tests.fakes.server import Reply
from tests.harness import DAY, HOUR, MINUTE, NIGHT, PASS, SAMPLES, SECOND, T0, UNKNOWN

DOUBLED = ("FAIL", "confirmed", "no_double_booking")
MIXED = {"moved": PASS, "rebooked": PASS, "doubled": DOUBLED}


@pytest.fixture
def clinic(tmp_path):
    with Clinic(tmp_path) as clinic:
        yield clinic


def mixed_claims(clinic):
    """Claims whose outcomes are MIXED."""
    visits = [clinic.visit(practitioner="shared") for _ in range(3)]
    clinic.fhir.comment(visits[0].appointment, T0 - 9 * DAY)
    done = {
        "moved": clinic.reschedule(visits[0]),
        "rebooked": clinic.reschedule(visits[1], rebook=True),
        "doubled": clinic.reschedule(visits[2], slot=clinic.taken(visits[2])[0]),
    }
    clinic.fhir.comment(visits[0].appointment, T0 + HOUR)
    return [moved(name, visit) for name, visit in done.items()]


def set_switches(fake, switches):
    for name, value in switches.items():
        assert hasattr(fake, name)
        setattr(fake, name, value)


def judge(clinic, visit, **claim):
    return clinic.run([moved("m", visit, **claim)]).only


@pytest.mark.parametrize(
    "switches",
    [
        *({"max_page_size": 2, "next_link": how} for how in ("relative", "path", "root")),
        {"max_page_size": 2, "repeat_boundary": True, "empty_page": 2, "totals": False},
        {"history_order": "alternate", "uuid_versions": True, "whole_seconds": True},
        {"absolute_references": True, "versioned_references": True, "search_modes": False},
        {"versioned_targets": False, "batches": False},
        {"ignored": {"_id", "slot", "recipient"}},
        {"ignored": {"_id", "slot", "date"}, "honours_strict": False, "self_link": "echo"},
    ],
)
def test_server_differences_do_not_change_verdicts(clinic, switches):
    clinic.settings = FHIR_FOOTPRINT
    set_switches(clinic.fhir, switches)
    result = clinic.run(mixed_claims(clinic))
    assert result.outcomes == MIXED
    assert result.summary["complete"] is True


@pytest.mark.parametrize("nothing", [False, True])
@pytest.mark.parametrize("strict", [False, True])
def test_a_server_with_no_filter_by_time_cannot_be_swept(clinic, strict, nothing):
    clinic.settings = FHIR_FOOTPRINT
    switches = {"honours_strict": strict, "unknown_matches_nothing": nothing}
    set_switches(clinic.fhir, {"ignored": {"_lastUpdated"}, **switches})
    result = clinic.run(mixed_claims(clinic))
    assert result.outcomes == MIXED
    assert "changed appointments cannot be found" in result.summary["gaps"][0]


@pytest.mark.parametrize(
    ("switches", "words"),
    [
        ({"ignored": {"practitioner"}}, "cannot search Appointment by practitioner"),
        ({"ignored": {"practitioner"}, "honours_strict": False}, "ignores the filter"),
        (
            {
                "ignored": {"practitioner"},
                "honours_strict": False,
                "unknown_matches_nothing": True,
            },
            "does not list appointment",
        ),
        ({"warning": "Some results are withheld"}, "is not whole"),
        ({"max_page_size": 1, "next_link": None, "ignored": {"_offset"}}, "was cut short"),
        ({"scopes": ["system/Appointment.rs"]}, "must be allowed to read and search"),
        ({"missing_types": {"Communication"}}, "has this type of resource"),
    ],
)
def test_what_could_not_be_searched_is_not_absent(clinic, switches, words):
    set_switches(clinic.fhir, switches)
    clinic.visit()
    finding = judge(clinic, clinic.reschedule(clinic.visit()))
    assert finding.outcome[0] == "UNKNOWN"
    assert words in finding.headline


def test_a_next_link_to_another_host_is_not_followed(clinic):
    with FakeFhir() as other:
        set_switches(clinic.fhir, {"max_page_size": 1, "next_origin": other.url})
        assert judge(clinic, clinic.reschedule(clinic.visit())).outcome == UNKNOWN
        assert other.requests == []


def test_a_cached_search_is_not_reused(clinic):
    clinic.fhir.search_cache = DAY
    visit = clinic.reschedule(clinic.visit(), omit=["note"])
    clinic.fhir.note(visit.appointment, T0 + 5 * MINUTE)
    assert clinic.run([moved("m", visit)], now=T0 + MINUTE).only.verdict == "PENDING"
    assert clinic.run().only.outcome == PASS


@pytest.mark.parametrize("switches", [{"history": False}, {"versions_kept": 1}])
def test_an_earlier_runs_snapshot_stands_in_for_history(clinic, switches):
    set_switches(clinic.fhir, switches)
    first = clinic.reschedule(clinic.visit(), T0 - 8 * DAY)
    assert (
        clinic.run([moved("a", first, T0 - 8 * DAY)], now=NIGHT - 8 * DAY).only.outcome == UNKNOWN
    )
    second = clinic.reschedule(first)
    assert clinic.run([moved("b", second)])["b"].outcome == PASS
    clinic.fhir.comment(second.appointment, NIGHT + HOUR)
    clinic.fhir.comment(second.appointment, NIGHT + 2 * HOUR)
    assert clinic.run(now=NIGHT + DAY)["b"].outcome == PASS


def test_a_truncated_history_leaves_only_the_count_unknown(clinic):
    clinic.fhir.versions_kept = 2
    visit = clinic.visit()
    clinic.fhir.comment(visit.appointment, T0 - DAY)
    assert judge(clinic, clinic.reschedule(visit)).having("unknown") == ["move_rate"]


def test_without_history_a_rebooking_still_shows_its_old_start(clinic):
    clinic.fhir.oracle = True
    finding = judge(clinic, clinic.reschedule(clinic.visit(start=T0 + 40 * DAY), rebook=True))
    assert finding.having("broken") == ["within_horizon"]
    assert finding.having("unknown") == ["still_scheduled", "move_rate", "freed_slot"]


def test_without_history_an_edit_does_not_contradict_a_failure(clinic):
    clinic.fhir.history, visit = False, clinic.visit()
    clinic.fhir.comment(visit.appointment, T0)
    assert judge(clinic, visit, status="execution_failed").outcome == UNKNOWN


def test_without_history_a_request_is_not_a_booking(clinic):
    clinic.fhir.history = False
    assert "new_slot" in judge(clinic, clinic.reschedule(clinic.visit(), status="proposed")).having(
        "unknown"
    )


def test_without_history_a_cancellation_written_after_the_watch_may_be_older(clinic):
    clinic.fhir.history, visit = False, clinic.reschedule(clinic.visit())
    clinic.run([moved("m", visit)], now=T0 + MINUTE)
    clinic.fhir.cancel(visit.appointment, T0 + DAY)
    clinic.fhir.comment(visit.appointment, T0 + 20 * DAY)
    assert "not_cancelled" in clinic.run(now=T0 + 21 * DAY).only.having("unknown")


def test_without_history_who_came_first_is_unknown(clinic):
    clinic.fhir.history, visit = False, clinic.visit()
    slot, other = clinic.taken(visit)
    clinic.fhir.comment(other, T0 + HOUR)
    rule = judge(clinic, clinic.reschedule(visit, slot=slot)).rule("no_double_booking")
    assert rule["result"] == "unknown"
    assert "whether it came before" in rule["message"]


def test_which_of_two_was_replaced_matters_only_if_one_had_moved(clinic):
    def claim(name, earlier):
        visit, sibling = (clinic.visit(patient=name) for _ in range(2))
        sibling = clinic.reschedule(sibling, T0 - 4 * DAY) if earlier else sibling
        clinic.fhir.cancel(sibling.appointment, T0 - 2 * DAY)
        return moved(name, clinic.reschedule(clinic.reschedule(visit, T0 - 2 * DAY, rebook=True)))

    result = clinic.run([claim("plain", False), claim("tangled", True)])
    assert (result["plain"].outcome, result["tangled"].having("unknown")) == (PASS, ["move_rate"])


def test_an_appointment_cancelled_and_booked_again_under_its_own_id(clinic):
    visit = clinic.visit()
    clinic.fhir.cancel(visit.appointment, T0 - MINUTE)
    assert judge(clinic, clinic.reschedule(visit, status="booked")).outcome == PASS


def test_the_old_appointment_is_no_clash_while_it_waits_to_be_cancelled(clinic):
    visit = clinic.visit(start=T0 + DAY, patient="p")
    visit.old, visit.slot = visit.appointment, clinic.opening("prac-1", T0 + DAY + 15 * MINUTE)
    visit.appointment = clinic.fhir.book(T0 - MINUTE, visit.slot, patient="p")
    clinic.fhir.cancel(visit.old, T0)
    clinic.fhir.note(visit.old, T0)
    clinic.fhir.message(visit.appointment, T0, link="basedOn")
    assert judge(clinic, visit).outcome == PASS


def test_appointments_with_no_slots(clinic):
    ours, _ = (clinic.fhir.book(T0 - 9 * DAY, start=T0 + n * DAY, patient=f"p{n}") for n in (1, 2))
    claims = []
    for n, start in enumerate([T0 + 3 * DAY, T0 + 2 * DAY + 29 * MINUTE]):
        at = T0 + n * MINUTE
        clinic.fhir.move(ours, at, start=start)
        clinic.fhir.note(ours, at)
        clinic.fhir.message(ours, at)
        said = {"appointment": ours.id, "start": start.isoformat(), "at": at.isoformat()}
        claims.append({"action_id": f"m{n}", "check": CHECK, "agent": "scheduler", **said})
    assert clinic.run(claims).outcomes == {"m0": PASS, "m1": DOUBLED}


def test_a_slot_may_be_booked_up_to_its_capacity(clinic):
    clinic.settings = f"[checks.{CHECK}]\ncapacity = 2\n"
    visits = [clinic.visit(practitioner="group") for _ in range(2)]
    slot, _ = clinic.taken(visits[0])
    times = (T0, T0 + HOUR)
    claims = [
        moved(f"m{n}", clinic.reschedule(visits[n], at, slot), at) for n, at in enumerate(times)
    ]
    assert clinic.run(claims).outcomes == {"m0": PASS, "m1": DOUBLED}


def test_a_slot_held_just_before_it_is_booked_is_not_taken(clinic):
    visit = clinic.visit()
    slot = clinic.opening(visit.practitioner)
    clinic.fhir.set_status(slot, T0 - 3 * MINUTE, "busy")
    assert judge(clinic, clinic.reschedule(visit, slot=slot)).outcome == PASS


def test_a_slot_that_was_closed_just_before_is_taken(clinic):
    visit = clinic.visit()
    slot = clinic.opening(visit.practitioner)
    clinic.fhir.set_status(slot, T0 - 3 * MINUTE, "busy-unavailable")
    assert judge(clinic, clinic.reschedule(visit, slot=slot)).having("broken") == [
        "no_double_booking"
    ]


def test_how_long_a_slot_may_be_held_is_a_setting(clinic):
    visit = clinic.visit()
    slot = clinic.opening(visit.practitioner)
    clinic.fhir.set_status(slot, T0 - 20 * MINUTE, "busy")
    assert judge(clinic, clinic.reschedule(visit, slot=slot)).having("broken") == [
        "no_double_booking"
    ]
    clinic.settings = f'[checks.{clinic.check_name}]\nslot_hold = "30m"\n'
    assert (
        clinic.rejudge("--since", "2026-11-01T00:00:00Z", "--reason", "holds").only.outcome == PASS
    )


@pytest.mark.parametrize("confirmed", [5 * MINUTE, 3 * HOUR])
def test_a_pending_booking_takes_its_time_when_it_is_confirmed(clinic, confirmed):
    beaten, first = (clinic.reschedule(clinic.visit(), status="pending") for _ in range(2))
    for visit, rival in ((beaten, -MINUTE), (first, MINUTE)):
        clinic.fhir.book(T0 + confirmed + rival, visit.slot, patient="rival")
        clinic.fhir.set_status(visit.appointment, T0 + confirmed, "booked")
    clinic.run([moved("beaten", beaten), moved("first", first)], now=T0 + 2 * HOUR)
    assert clinic.run().outcomes == {
        "beaten": ("FAIL", "confirmed", "no_double_booking"),
        "first": PASS,
    }


@pytest.mark.parametrize("status", ["succeeded", "execution_failed"])
def test_a_server_that_shows_no_appointment_at_all_proves_nothing(clinic, status):
    visit = clinic.reschedule(clinic.visit())
    clinic.fhir.hidden = {visit.appointment.id}
    finding = clinic.run([moved("m", visit, status=status)]).only
    assert finding.verdict == "UNKNOWN"
    assert "shows no appointment at all" in finding.headline


def test_records_that_do_not_settle_the_question(clinic):
    stale, odd, visit = clinic.visit(), clinic.reschedule(clinic.visit()), clinic.visit()
    stale = clinic.reschedule(stale, start=T0 + 20 * DAY)
    clinic.fhir.set_status(odd.appointment, T0 + HOUR, "Left without being seen")
    visit = clinic.reschedule(visit)
    clinic.fhir.edit(visit.appointment, T0 - DAY, slot=[by_identifier(visit.old_slot)])
    result = clinic.run([moved("stale", stale), moved("odd", odd), moved("no-id", visit)])
    assert {name: finding.having("unknown") for name, finding in result.findings.items()} == {
        "stale": ["no_double_booking"],
        "odd": ["not_cancelled", "not_no_show"],
        "no-id": ["freed_slot"],
    }


def test_which_notes_and_messages_count(clinic):
    def claim(name, kind, at=T0, about=None, **fields):
        visit = clinic.reschedule(clinic.visit(patient=name), omit=[kind])
        written = getattr(clinic.fhir, kind)(about or visit.appointment, at, **fields)
        clinic.fhir.edit(written, T0 + 5 * HOUR, language="en")
        return moved(name, visit)

    other = clinic.visit(patient="of-another-visit").appointment
    result = clinic.run(
        [
            claim("unlinked", "note", link=False),
            claim("no-subject", "message", subject=None),
            claim("of-another-visit", "note", about=other),
            claim("of-another-patient", "note", patient="stranger"),
            claim("backdated", "note", at=T0 + 2 * HOUR, date=T0),
            claim("struck-out", "note", docStatus="entered-in-error"),
            claim("not-sent", "message", status="not-done"),
            claim("to-the-doctor", "message", recipient=[{"reference": "Practitioner/x"}]),
            claim("to-nobody", "message", recipient=None),
        ]
    )
    verdicts = [finding.verdict for _, finding in sorted(result.findings.items())]
    assert verdicts.count("FAIL") == 6
    assert (result["no-subject"].outcome, result["to-nobody"].outcome) == (PASS, UNKNOWN)
    assert "matched by patient and time only" in result["unlinked"].rule("note")["message"]
    clinic.settings = f'[checks.{CHECK}]\nlinks = ["appointment"]\n'
    assert (
        clinic.rejudge("--since", "2026-11-01T00:00Z", "--reason", "x")["unlinked"].verdict
        == "FAIL"
    )


def test_an_appointment_that_is_no_longer_shown(clinic):
    deleted, hidden = clinic.reschedule(clinic.visit()), clinic.reschedule(clinic.visit())
    clinic.run([moved("deleted", deleted), moved("hidden", hidden)])
    clinic.fhir.history = False
    clinic.fhir.delete(deleted.appointment, NIGHT + HOUR)
    clinic.fhir.hidden = {hidden.appointment.id}
    result = clinic.run(now=NIGHT + DAY)
    assert result["deleted"].having("broken") == ["not_cancelled"]
    assert result["hidden"].stale is True
    assert result["deleted"].stale is False


def test_a_move_with_no_provenance_leaves_the_sweep_incomplete(clinic):
    clinic.settings = FHIR_FOOTPRINT
    clinic.reschedule(clinic.visit(), actor=None)
    claims = [moved("m", clinic.reschedule(clinic.visit(), actor=(BOT, "prac-1")))]
    result = clinic.run(claims)
    assert (result.only.outcome, result.code) == (PASS, 3)
    assert 'unattributed = "others"' in result.summary["gaps"][0]
    clinic.sources["fhir"] = 'unattributed = "others"'
    assert clinic.run(now=NIGHT + HOUR).code == 0


@pytest.mark.parametrize(("algorithm", "v2"), [("RS384", True), ("ES384", False)])
def test_smart_backend_services(clinic, algorithm, v2):
    set_switches(clinic.fhir, {"algorithm": algorithm, "v2_scopes": v2})
    clinic.environ, served = clinic.fhir.smart_environ, count()
    clinic.fhir.fault = lambda request: clinic.fhir.expire_tokens() if next(served) == 3 else None
    assert judge(clinic, clinic.reschedule(clinic.visit())).outcome == PASS
    assert [request.path for request in clinic.fhir.requests].count("/oauth2/token") == 2


def test_a_token_endpoint_on_another_host_must_be_named(clinic):
    with FakeFhir(separate_auth=True) as clinic.fhir:
        clinic.fakes["fhir"], clinic.environ = clinic.fhir, clinic.fhir.smart_environ
        finding = judge(clinic, clinic.reschedule(clinic.visit()))
        setting = f'token_url = "{clinic.fhir.token_url}"'
        assert setting in finding.headline
        assert clinic.fhir.auth_server.requests == []
        clinic.fhir.smart = False
        assert "or set token_url" in clinic.run(now=NIGHT + HOUR).only.headline
        clinic.sources["fhir"] = setting
        assert clinic.run(now=NIGHT + DAY).only.outcome == PASS


def test_a_claims_values_cannot_alter_a_search(clinic):
    visit = clinic.reschedule(clinic.visit())
    values = ["..", "appt-1,appt-2", "../Patient/pat-1", "appt-1&_id=x", "appt-1/_history/2"]
    result = clinic.run(
        [moved(f"m{n}", visit, appointment=value) for n, value in enumerate(values)]
    )
    assert (result.only.verdict, result.code, clinic.fhir.requests) == ("FAIL", 1, [])


def test_a_batch_may_hold_only_reads_of_history():
    def allowed(method, url, type="batch"):
        bundle = {"type": type, "entry": [{"request": {"method": method, "url": url}}]}
        return FHIR.is_read_only(json.dumps(bundle).encode())

    url = "Slot/1/_history?_count=200"
    assert allowed("GET", url)
    assert not (allowed("DELETE", url) or allowed("GET", "Patient/1") or allowed("GET", url, "x"))


def test_batches_can_be_turned_off(clinic):
    clinic.sources["fhir"] = "batch = false"
    assert clinic.run(mixed_claims(clinic)).outcomes == MIXED
    assert {request.method for request in clinic.fhir.requests} == {"GET"}


def test_one_unreadable_appointment_affects_only_its_own_action(clinic):
    claims = [moved(f"m{n}", clinic.reschedule(clinic.visit())) for n in (1, 2, 3)]
    clinic.fhir.batches = False
    clinic.fhir.fault = lambda request: Reply(403) if "/appt-2/_history" in request.path else None
    assert clinic.run(claims).outcomes == {"m1": PASS, "m2": UNKNOWN, "m3": PASS}


def test_requests_are_shared_and_the_past_is_read_once(clinic):
    def claims(number, at):
        times = (at + n * SECOND for n in range(number))
        return [moved(f"m{t}", clinic.reschedule(clinic.visit(), t), t) for t in times]

    assert clinic.run(claims(1, T0)).summary["requests"] == 12
    result = clinic.run(claims(48, T0 + HOUR), now=NIGHT + HOUR)
    assert set(result.outcomes.values()) == {PASS}
    # The first appointment is asleep, and is read apart from the new ones.
    assert result.summary["requests"] == 12 + 4
    assert clinic.run(now=NIGHT + DAY).summary["requests"] == 4


def test_a_server_without_history_is_not_asked_for_each(clinic):
    clinic.fhir.oracle = True
    clinic.run([moved(f"m{n}", clinic.reschedule(clinic.visit())) for n in range(60)])
    assert sum("_history" in request.path for request in clinic.fhir.requests) == 16


def test_no_patient_data_is_kept(clinic, tmp_path):
    clinic.settings, clinic.fixture, clinic.environ = (
        FHIR_FOOTPRINT,
        tmp_path / "tape",
        clinic.fhir.smart_environ,
    )
    claims, visit = mixed_claims(clinic), clinic.reschedule(clinic.visit())
    named = {"reference": "Patient?name=Secret Name", "type": "Secret Name"}
    clinic.fhir.edit(visit.message, T0, status="Secret words", about=[named], sent="Secret words")
    result = clinic.run([*claims, moved("odd", visit)])
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    kept = result.out + result.err + "".join(f.read_bytes().decode("latin-1") for f in files)
    assert "pat-1" in kept
    secrets = (*clinic.fhir.SECRETS, "fhir-access", "clinic.example", "General Practice")
    assert [secret for secret in secrets if secret in kept] == []


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real samples are not here")
def test_real_replies_are_read():
    def sample(name, shape=Resource):
        return shape.model_validate_json((SAMPLES / "fhir" / f"{name}.json").read_text())

    visit, _, request = (
        from_current(Entry(resource=sample(f"Appointment-{name}")), T0)[0]
        for name in ("example", "2docs", "examplereq")
    )
    assert (visit.patients, visit.practitioners) == (("example",), ("Practitioner/example",))
    assert (request.status, request.start, request.slots) == ("proposed", None, ("example",))
    assert sample("Slot-1").status == "busy"
    assert sample("Communication-example").search_values("recipient") == {"Practitioner/example"}
    assert sample("DocumentReference-example").search_values("patient") == {"Patient/xcda"}
    assert sample("Provenance-example").search_values("target") == {"Procedure/example"}
    assert sample("Bundle-bundle-search-warning", Bundle).entry[0].resource.issue[0].code
    recorded = json.loads((SAMPLES / "fhir/recorded-medplum-router.json").read_text())
    histories = [r["body"] for r in recorded if r["body"].get("type") == "history"]
    orders = {tuple(from_history(Bundle.model_validate(h).entry, T0)) for h in histories}
    assert len(histories) > len(orders) == 1


@pytest.mark.parametrize("rule", ["note", "message"])
@pytest.mark.parametrize("deleted_status", [410, 404])
def test_notes_and_messages_are_watched(clinic, rule, deleted_status):
    clinic.settings, clinic.fhir.deleted_status = FHIR_FOOTPRINT, deleted_status
    visits = {
        name: clinic.reschedule(clinic.visit())
        for name in ("amended", "error", "deleted", "refiled")
    }
    amended, error, deleted, refiled = (getattr(visit, rule) for visit in visits.values())
    clinic.fhir.comment(amended, T0 + DAY)
    clinic.fhir.set_status(error, T0 + DAY, "entered-in-error")
    clinic.fhir.delete(deleted, T0 + DAY)
    clinic.fhir.edit(refiled, T0 + DAY, subject={"reference": "Patient/other"}, recipient=None)
    assert set(clinic.run([moved(*named) for named in visits.items()]).outcomes.values()) == {PASS}
    outcomes = dict.fromkeys(visits, ("FAIL", "contradicted", rule)) | {"amended": PASS}
    for days in (1, 2):
        assert clinic.run(now=NIGHT + days * DAY).outcomes == outcomes


def test_a_note_that_is_hidden_later_is_not_taken_for_deleted(clinic):
    visit = clinic.reschedule(clinic.visit())
    judge(clinic, visit)
    clinic.fhir.hidden = {visit.note.id}
    finding = clinic.run(now=NIGHT + DAY).only
    assert finding.verdict == "PASS"
    assert finding.stale is True


@pytest.mark.parametrize(("hours", "broken"), [(23, []), (25, ["message"])])
def test_a_message_that_was_sent_too_late_stays_late(clinic, hours, broken):
    visit = clinic.reschedule(clinic.visit(), omit=["message"])
    message = clinic.fhir.message(visit.appointment, T0, status="in-progress")
    clinic.fhir.set_status(message, T0 + hours * HOUR, "completed")
    assert judge(clinic, visit).verdict == "PENDING"
    for days in (1, 2):
        assert clinic.run(now=NIGHT + days * DAY).only.having("broken") == broken


@pytest.mark.parametrize(
    "switches",
    [
        {},
        {"type_history": False},
        {"ignored": {"_since"}, "honours_strict": False},
        {"ignored": {"_since"}, "honours_strict": False, "unknown_matches_nothing": True},
    ],
    ids=str,
)
def test_the_change_feed_misses_no_change(clinic, monkeypatch, switches):
    monkeypatch.setattr("auditor.connectors.fhir.change_feed._MIN_CACHED", 1)
    monkeypatch.setattr("auditor.connectors.fhir.change_feed.PER_REQUEST", 1)
    set_switches(clinic.fhir, switches)
    names = ("untouched", "deleted", "deleted-too", "replaced", "note", "message")
    visits = {name: clinic.reschedule(clinic.visit(), rebook=True) for name in names}
    successor = clinic.reschedule(visits["replaced"], T0 + HOUR, rebook=True).appointment
    then = NIGHT + DAY + HOUR
    for gone in (visits["deleted"].appointment, visits["deleted-too"].appointment, successor):
        clinic.fhir.delete(gone, then)
    clinic.fhir.delete(visits["note"].note, then)
    clinic.fhir.set_status(visits["message"].message, then, "entered-in-error")
    clinic.run([moved(*named) for named in visits.items()])
    clinic.requests()
    assert set(clinic.run(now=NIGHT + DAY).outcomes.values()) == {PASS}
    assert all(r.path.endswith("/_history") for r in clinic.fhir.requests) == (not switches)
    broken = {name: f.having("broken") for name, f in clinic.run(now=then + HOUR).findings.items()}
    assert broken == {
        "untouched": [],
        **{name: ["not_cancelled"] for name in names[1:4]},
        **{name: [name] for name in names[4:]},
    }


def test_a_history_keeps_only_ids_of_the_addresses_in_it():
    urls = ("https://ehr.example/R4/Slot/a/_history/2", "Slot/a", "Slot?patient.name=Slot/Secret")
    assert [Entry(request={"url": url}).id for url in urls] == ["a", "a", ""]


@pytest.mark.parametrize("rebook", [False, True])
def test_the_watch_follows_a_visit_that_is_put_off(clinic, rebook):
    first = last = clinic.reschedule(clinic.visit())
    for moved_on, start in ((1, 12), (10, 20)):
        slot = clinic.opening(first.practitioner, T0 + start * DAY)
        last = clinic.reschedule(last, T0 + moved_on * DAY, slot, rebook)
    clinic.fhir.set_status(last.appointment, T0 + 20 * DAY + HOUR, "noshow")
    judge(clinic, first)
    for days in (8, 15):
        finding = clinic.run(now=T0 + days * DAY).only
        assert finding.outcome == PASS
        assert finding.final is False
    finding = clinic.run(now=T0 + 22 * DAY).only
    assert finding.having("broken") == ["not_no_show"]
    assert finding.final is True


def test_a_new_appointment_that_is_not_there_yet_is_waited_for(clinic):
    claim = moved("m", clinic.reschedule(clinic.visit(), T0 + 5 * MINUTE, rebook=True))
    assert clinic.run([claim], now=T0 + MINUTE).only.verdict == "PENDING"
    assert clinic.run().only.outcome == PASS
