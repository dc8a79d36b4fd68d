"""Planning Twilio's reads. Of a window, only the messages that some claim needs are kept."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain

from auditor.connectors.base.batching import chunked, concurrently, dense_ranges, try_concurrently
from auditor.connectors.records.messaging import Message
from auditor.connectors.twilio import TwilioOptions
from auditor.connectors.twilio.api import Api
from auditor.connectors.twilio.replies import REDACTED, MessageReply
from auditor.connectors.vendor import ConnectorContext
from auditor.model.errors import ReadError
from auditor.model.reading import UNDATED, Coverage, Page, ReadContext, Want
from auditor.model.time import ALWAYS, Period, Periods
from auditor.model.values import Unknown

_DAY = timedelta(days=1)
_FEW = 10  # Up to this many messages in a range are looked up by id, not listed.
_UNSENT_FOR = 2 * _DAY  # how long a queued or scheduled message is looked for
_REDACTED_GAP = Unknown("Twilio has redacted the number that a message of that time went to")


class _ListedMessages:
    """Filters listed messages down to the requested ones, and remembers what the lists showed."""

    def __init__(self, wanted: set[str], now: datetime) -> None:
        self._wanted, self._now = wanted, now
        self._live: dict[str, list[datetime]] = defaultdict(list)  # by recipient
        self._undated: dict[str | None, Unknown] = {}  # by recipient
        self._redacted = Periods()

    def keep(self, replies: list[MessageReply]) -> Page:
        messages = []
        for reply in replies:
            wanted = not self._wanted.isdisjoint(("", reply.sid, reply.to))
            if not wanted and reply.to != REDACTED:
                continue
            message = reply.record(self._now)
            if wanted and isinstance(message, Message):
                messages.append(message)
            if reply.state == "void":
                continue
            if isinstance(message, Unknown):
                self._undated[reply.to] = self._undated[""] = message
            elif reply.to == REDACTED:
                self._redacted.add(Period(message.at, message.at))
            elif reply.to:
                self._live[reply.to].append(message.at)
        return Page(messages)

    def has_message(self, want: Want) -> bool:
        return any(map(want.period.contains, self._live.get(want.value, ())))

    def doubt(self, want: Want) -> Unknown | None:
        """Return a gap if the requested message may be one whose time or recipient is unknown."""
        if self.has_message(want):
            return None
        if want.key and self._redacted.overlaps(want.period):
            return _REDACTED_GAP
        return self._undated.get(want.value) or self._undated.get(REDACTED)


def _unsent(request: ReadContext) -> Iterator[Want]:
    """A list by date leaves out a message that is still queued, so a known one is read by id."""
    for wants in chunked(request.wants(Message, "to"), 1000):
        for message in request.recall_by(Message, "to", [want.value for want in wants]):
            if message.state == "in_flight":
                yield Want("id", message.id)


class Twilio:
    def __init__(self, options: TwilioOptions, context: ConnectorContext) -> None:
        self._api, self._days = Api(options, context), options.retention_days

    def read(self, request: ReadContext) -> Iterator[Page]:
        yield Page(account=self._api.account)
        yield from self._list(request)
        for wants in chunked(chain(request.wants(Message, "id"), _unsent(request)), 1000):
            read = request.recall(Message, [want.value for want in wants])
            unread = (want for want in wants if want.value not in read)
            for want, found in try_concurrently(lambda w: self._api.message(w.value), unread):
                if isinstance(found, ReadError):
                    yield Page.failed(found)
                else:
                    yield self._page_for_id(want, found, request)

    def _page_for_id(self, want: Want, found: MessageReply | None, request: ReadContext) -> Page:
        by_id = Want("id", want.value)
        if not found:
            gap = None if want.period == ALWAYS else self._expiry(want, request)
            return Page(coverage=[Coverage(Message, by_id, gap)])
        message = found.record(request.now)
        if isinstance(message, Unknown):
            return Page(coverage=[Coverage(Message, by_id, message)])
        return Page([message], [Coverage(Message, by_id)])

    def _expiry(self, want: Want, request: ReadContext) -> Unknown | None:
        if want.period.start == ALWAYS.start:
            return UNDATED
        if want.period.start < request.now - self._days * _DAY:
            return Unknown(f"Twilio keeps messages for {self._days} days only", "expired")
        return None

    def _list(self, request: ReadContext) -> Iterator[Page]:
        def searches() -> Iterator[Want]:
            return chain(request.wants(Message, "to"), request.wants(Message, ""))

        dense = dense_ranges((want.period for want in request.wants(Message, "id")), _FEW, _DAY)
        periods = (want.period for want in searches() if want.period.start > ALWAYS.start)
        spans = Periods(chain(periods, (dense_range.period for dense_range in dense)), bridge=_DAY)
        wanted = {want.value for want in chain(searches(), request.wants(Message, "id"))}
        listed, complete = _ListedMessages(wanted, request.now), Periods()
        for span, page in concurrently((span, self._api.sent_during(span)) for span in spans):
            if page is None:
                complete.add(span)
            else:
                yield Page.failed(page) if isinstance(page, ReadError) else listed.keep(page)
        unanswered = {
            want
            for want in request.wants(Message, "to")
            if want.period.end > request.now - _UNSENT_FOR and complete.covers(want.period)
            if not listed.has_message(want)
        }
        failed: dict[Want, Unknown] = {}
        try:
            if unanswered:
                since = min(want.period.start for want in unanswered)
                yield from map(listed.keep, self._api.latest(since))
        except ReadError as error:
            failed = dict.fromkeys(unanswered, Unknown(str(error), "failed"))
        for wants in chunked(searches(), 1000):
            coverage = []
            for want in wants:
                if gap := self._expiry(want, request):
                    coverage.append(Coverage(Message, want, gap))
                elif complete.covers(want.period):
                    coverage.append(Coverage(Message, want, failed.get(want) or listed.doubt(want)))
            yield Page(coverage=coverage)
