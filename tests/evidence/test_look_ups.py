"""The store's short cuts give what a plain search would."""

from contextlib import closing, contextmanager
from datetime import datetime
from typing import ClassVar

from hypothesis import given
from hypothesis import strategies as st

from auditor.evidence.read_context import StoredReadContext
from auditor.evidence.workspace import Workspace
from auditor.model.reading import Coverage, Page, Stream, Want
from auditor.model.records import Record
from auditor.model.time import Period
from auditor.model.values import Unknown
from auditor.store.database import connect
from tests.harness import MINUTE, NIGHT, T0


class Stay(Record, frozen=True, kw_only=True):
    type_name: ClassVar[str] = "hotel.stay"
    keys: ClassVar[tuple[str, ...]] = ("guest",)

    guest: str = "pat"
    start: datetime = T0
    end: datetime = T0

    def extent(self):
        return Period(self.start, self.end)


STAYS = Stream("hotel", Stay)
TIMES = st.integers(0, 40).map(lambda minutes: T0 + minutes * MINUTE)
PERIODS = st.lists(TIMES, min_size=2, max_size=2).map(lambda times: Period(*sorted(times)))
GAPS = st.sampled_from([None, Unknown("unsure", "doubt"), Unknown("too old", "expired")])


@contextmanager
def store():
    with closing(connect(None, create=True)) as db, Workspace(db, NIGHT, {}) as evidence:
        yield evidence, StoredReadContext("hotel", evidence)


@given(st.lists(st.tuples(TIMES, PERIODS), min_size=8, max_size=20), PERIODS)
def test_a_busy_key_gives_every_record_that_overlaps(spans, period):
    stays = [Stay(id=f"{n:02}", at=at, start=p.start, end=p.end) for n, (at, p) in enumerate(spans)]
    with store() as (evidence, request):
        request.deliver(Page(stays))
        request.store()
        found = [stored.record for stored in evidence.lookup(STAYS, "guest", "pat", period)]
    in_order = sorted(stays, key=lambda stay: stay.at)
    assert [s for s in found if s.overlaps(period)] == [s for s in in_order if s.overlaps(period)]


@given(st.lists(st.tuples(PERIODS, GAPS), max_size=12), PERIODS)
def test_one_reading_must_cover_a_want_and_a_complete_one_comes_first(readings, period):
    covering = {
        gap for read, gap in readings if read.contains(period.start) and read.contains(period.end)
    }
    with store() as (evidence, request):
        told = [Coverage(Stay, Want("guest", "pat", read), gap) for read, gap in readings]
        request.deliver(Page(coverage=told))
        request.store()
        gap = evidence.gap(STAYS, Want("guest", "pat", period))
    if covering:
        assert gap == min(covering, key=lambda each: each.cause if each else "")
    else:
        assert gap.cause == "failed"


def test_a_connector_sees_what_it_has_only_just_delivered():
    first, second = Stay(id="1", at=T0), Stay(id="2", at=T0, guest="sam")
    with store() as (_, request):
        request.deliver(Page([first]))
        assert request.recall(Stay, ["1", "2"]) == {"1": first}
        assert request.recall_by(Stay, "guest", ["pat"]) == [first]
        request.deliver(Page([second]))
        assert list(request.recall_during(Stay, Period(T0, T0), fresh=True)) == [[first, second]]
        request.deliver(Page(coverage=[Coverage(Stay, Want("guest", "sam"))]))
        assert request.uncovered(Stay, "guest", ["pat", "sam"]) == ["pat"]


def test_a_want_is_asked_for_once():
    pat, sam = Want("guest", "pat"), Want("guest", "sam")
    with store() as (evidence, request):
        wants = evidence.read_queue
        for want in (sam, pat, sam, pat):
            assert wants.add(STAYS, want)
        for _ in wants.sources():
            assert list(request.wants(Stay, "guest")) == [sam, pat]
        assert not wants.add(STAYS, pat)
        assert list(wants.sources()) == []
