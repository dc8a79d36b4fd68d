"""Every outcome row is judged, is a true repeat, or is rejected with a message."""

import json
import os
import tempfile
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from auditor.config.settings_file import SettingsFile
from auditor.guard.service import GuardService, RefusalError
from auditor.host import Host
from auditor.model.claims import STATUSES, Claim
from auditor.run.fold import build_actions
from auditor.run.ingest import ClaimFiles, import_claims
from auditor.run.session import RunSetup, open_session
from tests.harness import DAY, HOUR, MINUTE, T0, row

seeded = settings(
    max_examples=100 * int(os.environ.get("PROMISE_SCALE", "1")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
NOW = T0 + 30 * DAY
SETTLE, REPORT_LAG = 15 * MINUTE, 6 * HOUR
PARAMS = ("refund", "payment", "amount")
NOT_OUTCOMES = ("attempt", "declared", "deferred")

rows = st.builds(
    row,
    st.sampled_from(["1"] * 8 + ["1~try2", "1~try3", "1~try2~try2", "1~try", "~try2", "check:1"]),
    st.sampled_from(["payment_refund"] * 9 + ["no_such_check"]),
    st.sampled_from(["bot"] * 5 + ["other"]),
    st.sampled_from([0, 0, 1, 10, 20, 60, 400, 1440, -1, -20, -9000]).map(
        lambda n: T0 + n * MINUTE
    ),
    status=st.sampled_from([*STATUSES, "succeeded", "succeeded", "succeeded", "attempt"]),
    rollback=st.sampled_from([None] * 8 + ["succeeded", "failed"]),
    refund=st.sampled_from([None, None, None, "re_1", "re_1", "re_2"]),
    payment=st.sampled_from([None, "ch_1", "ch_1", "ch_1", "ch_1", "ch_2"]),
    amount=st.sampled_from([None, "10", "10", "10", "10", "200"]),
    currency=st.just("USD"),
)
logs = st.lists(rows, min_size=2, max_size=12)


@contextmanager
def new_session():
    setup = RunSetup(SettingsFile.read(None), None, Host(lambda: NOW, {}))
    with open_session("run", setup) as session:
        yield session


def read(session, log):
    """Import the log as a run does. Returns the rows that were not rejected."""
    session.summary.rejected.clear()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.jsonl"
        path.write_text("".join(json.dumps(each) + "\n" for each in log))
        import_claims(session, ClaimFiles([path]))
        build_actions(session)
    rejections = "\n".join(session.summary.rejected)
    return [each for line, each in enumerate(log, 1) if f"log.jsonl:{line}: " not in rejections]


def claims(session):
    stored = session.db.execute("SELECT claim FROM full_actions")
    found = (msgspec.json.decode(claim, type=Claim) for (claim,) in stored)
    return {(claim.agent, claim.action_id): claim for claim in found}


def ledger(session):
    return session.db.execute("SELECT * FROM full_ledger ORDER BY id").fetchall()


def covers(claim, outcome):
    """Whether the verdict on this claim is a verdict on this row."""
    if claim.agent != outcome["agent"]:
        return False
    if any(claim.params.get(name) != outcome[name] for name in PARAMS if name in outcome):
        return False
    apart = abs(claim.at - datetime.fromisoformat(outcome["at"]))
    if (claim.status, claim.rollback) == (outcome["status"], outcome.get("rollback")):
        # A repeat may follow a repeat of the attempt, and so be twice as far off.
        of_one_record = claim.status == "succeeded" and "refund" in claim.params
        return apart <= 2 * (REPORT_LAG if of_one_record else SETTLE)
    if claim.status != "succeeded" or claim.rollback:
        return False
    if outcome.get("rollback") == "succeeded":
        return claim.undone_at is not None
    return outcome["status"] != "succeeded" and apart <= SETTLE and bool(claim.retold)


def assert_judged(session, accepted):
    made = claims(session).values()
    for outcome in accepted:
        if outcome["status"] not in NOT_OUTCOMES:
            assert any(covers(claim, outcome) for claim in made), outcome


@seeded
@given(logs, st.integers(0, 12))
def test_every_outcome_in_a_log_is_judged_and_stays_as_it_was(log, first_night):
    with new_session() as session:
        assert_judged(session, read(session, log[:first_night]))
        rows_before, before = ledger(session), claims(session)

        assert_judged(session, read(session, log))
        rows_after, after = ledger(session), claims(session)
        assert rows_after[: len(rows_before)] == rows_before
        for action, claim in before.items():
            if claim.status not in (None, *NOT_OUTCOMES):
                assert after[action].status == claim.status
                assert after[action].at == claim.at
                assert after[action].params.items() >= claim.params.items()

        read(session, log[::-1])
        assert ledger(session) == rows_after
        assert claims(session) == after


@seeded
@given(logs, st.lists(st.booleans(), min_size=12, max_size=12))
def test_every_outcome_that_the_server_accepts_is_judged(log, as_outcomes):
    with new_session() as session:
        guard, accepted = GuardService(session.db, session.settings, guarding=False), []
        for each, as_outcome in zip(log, as_outcomes, strict=False):
            try:
                with session.db.transaction():
                    (guard.outcome if as_outcome else guard.attempt)(each["agent"], each, NOW)
            except RefusalError as refusal:
                assert str(refusal)
            else:
                accepted.append(each)
        build_actions(session)
        assert_judged(session, accepted)
