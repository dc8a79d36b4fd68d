"""The notes on claims' extra fields. Each field is noted by the first run that meets it."""

from collections import defaultdict
from collections.abc import Iterable

from auditor.claims.unknown_fields import absent_params
from auditor.model.claims import AgentReport
from auditor.model.values import join_some
from auditor.run.session import Session
from auditor.store.ledger import Entry

_MAX_FIELDS = 20  # named in one note

_NamesByCheck = defaultdict[str, dict[str, None]]  # The inner keys keep their order.


class ExtraFields:
    def __init__(self, session: Session) -> None:
        self._settings, self._summary = session.settings, session.summary
        self._noted = session.runs.noted_fields()
        self._new = _NamesByCheck(dict)
        # The parameters that reports left out, and the new fields of those reports.
        self._absent, self._suspects = _NamesByCheck(dict), _NamesByCheck(dict)

    def add(self, entry: Entry) -> None:
        check, field_map = entry.report.check, self._settings.field_map
        if not check or not (unknown := field_map.unknown(check, entry.extra)):
            return
        if not (new := dict.fromkeys(name for name in unknown if (check, name) not in self._noted)):
            return
        self._new[check].update(new)
        if absent := self._absent_params(field_map.applied(entry.report, entry.extra)):
            self._absent[check].update(dict.fromkeys(absent))
            self._suspects[check].update(new)

    def add_notes(self) -> None:
        if not self._new:
            return
        self._summary.new_fields = {check: list(names) for check, names in self._new.items()}
        names = _list_names(dict.fromkeys(name for new in self._new.values() for name in new))
        self._summary.notes.append(f"Kept in the ledger, but not compared with anything: {names}.")
        self._summary.notes += [
            f"Claims for {check} leave out {_list_names(params)}, and have"
            f" {_list_names(self._suspects[check])}. If one of those fields is a parameter, name"
            f" it under [checks.{check}.fields]."
            for check, params in self._absent.items()
        ]

    def _absent_params(self, report: AgentReport) -> list[str]:
        """The parameters that a reported success lacks, and may have given under other names."""
        if report.check is None or report.status != "succeeded":
            return []
        return absent_params(self._settings.catalogue.checks[report.check], tuple(report.params))


def _list_names(names: Iterable[str]) -> str:
    return join_some([name or "a column with no name" for name in names], _MAX_FIELDS)
