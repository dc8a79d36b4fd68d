"""Planning BambooHR's reads. It cannot be asked for an address, so its list is searched here."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from auditor.connectors.bamboohr import BambooOptions
from auditor.connectors.bamboohr.api import PAGE, Api, Listed, Row
from auditor.connectors.bamboohr.history import history
from auditor.connectors.batching import gathered
from auditor.connectors.records.hr import Employee, Employment
from auditor.connectors.staff import histories, joined, sought, whole_history
from auditor.connectors.timelines import rewritten
from auditor.connectors.vendor import Access
from auditor.model.errors import ReadError
from auditor.model.reading import Page, Request
from auditor.model.values import Unknown

_FEW = 10  # employees, beyond which everyone's table is read at once


class BambooHR:
    def __init__(self, options: BambooOptions, access: Access) -> None:
        self._api, self._options = Api(options, access), options
        self._matched: dict[str, Listed] = {}  # as the list showed them in this run

    def read(self, request: Request) -> Iterator[Page]:
        digests = sought(request, self._options.join)
        find = self._by_email if self._options.join == "email" else self._by_number
        yield from joined(request, find(request, digests) if digests else ())
        yield from self._employment(request)

    def _by_email(self, request: Request, digests: set[str]) -> Iterator[tuple[str, str]]:
        for page in self._api.employees("workEmail,hireDate"):
            if page and all("workEmail" in person.restricted for person in page):
                raise ReadError("it hides work e-mail addresses; let the key's user view them")
            for person in page:
                if person.work_email in digests:
                    self._matched[person.employee_id] = person
                    yield person.work_email, person.employee_id

    def _by_number(self, request: Request, digests: set[str]) -> list[tuple[str, str]]:
        """Each number takes a request, so those who matched before are tried first."""
        known = sorted(person.id for person in request.recall_by(Employee, "identities", digests))
        matches = list(self._numbers(known, digests))
        if {digest for digest, _ in matches} == digests:
            return matches
        everyone = (p.employee_id for page in self._api.employees("status") for p in page)
        return list(self._numbers(everyone, digests))

    def _numbers(self, ids: Iterable[str], digests: set[str]) -> Iterator[tuple[str, str]]:
        for id, found in gathered((id, self._api.number(id)) for id in ids):
            if isinstance(found, ReadError):
                raise found
            yield from ((n.employee_number, id) for n in found if n.employee_number in digests)

    def _employment(self, request: Request) -> Iterator[Page]:
        wanted = {want.value for want in request.wants(Employment, "employee")}
        everyone = self._rows(["all"], wanted) if len(wanted) > _FEW else None
        for stored in histories(request, PAGE):
            people = {id: self._matched[id] for id in stored if id in self._matched}
            if unlisted := [id for id in stored if id not in people]:
                listed = self._api.employees("hireDate", unlisted)
                people |= {p.employee_id: p for page in listed for p in page}
            rows = self._rows(wanted & {*people}, wanted) if everyone is None else everyone
            spans, coverage = [], []
            for id, earlier in stored.items():
                gap = None
                if id in people:
                    found = history(people[id], rows[id], self._options, request.now)
                    spans += rewritten(found, earlier)
                else:
                    gap = Unknown(f"it no longer shows the employee {id}", "failed")
                coverage.append(whole_history(id, gap))
            yield Page(spans, coverage)

    def _rows(self, tables: Iterable[str], ids: Collection[str]) -> dict[str, list[Row]]:
        rows: dict[str, list[Row]] = defaultdict(list)
        for _, found in gathered((table, self._api.rows(table)) for table in sorted(tables)):
            if isinstance(found, ReadError):
                raise found
            for row in found:
                if row.employee_id in ids:
                    rows[row.employee_id].append(row)
        return rows
