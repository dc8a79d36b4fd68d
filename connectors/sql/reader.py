"""Reading one type's records from its table, by key or by time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from typing import Any

from auditor.connectors.base.batching import chunked
from auditor.connectors.base.mapping import Mapper
from auditor.connectors.base.spellings import loose_form
from auditor.connectors.sql.answer import Answer
from auditor.connectors.sql.snapshot import RefusedValueError
from auditor.connectors.sql.table import Condition, Table
from auditor.model.records import Record
from auditor.model.time import Period
from auditor.model.values import members

KEYS_PER_QUERY = 5000
MAX_RECORDS = 50_000  # in the answer for a period, unless they all have one time


def _batches(values: Iterable[str]) -> Iterator[dict[str, str]]:
    """Yield the values by their loose forms, so that a row can only match one of a batch."""
    layers: dict[int, list[tuple[str, str]]] = defaultdict(list)
    counts: Counter[str] = Counter()
    for value in sorted(values):
        form = loose_form(value)
        layers[counts[form]].append((form, value))
        counts[form] += 1
    for layer in layers.values():
        yield from map(dict, chunked(layer, KEYS_PER_QUERY))


class Reader:
    def __init__(self, table: Table, mapper: Mapper) -> None:
        self._table, self._mapper = table, mapper
        self._contents: dict[str, int] = {}  # a hash of each record that has been read, by id

    def by_key(self, key: str, values: Collection[str], period: Period) -> Answer[Record]:
        if not self._table.can_search(key):
            return self._without_repeats(self._scan(key, set(values), period))
        sought = {value: self._mapper.row_id(value) if key == "id" else value for value in values}
        answer: Answer[Record] = Answer()
        doubts: dict[str, str] = {}
        during = self._table.during(period)
        for batch in _batches(set(sought.values())):
            rows = self._rows_having(key, list(batch.values()), during, doubts)
            for row in self._exact_matches(key, batch, rows, doubts):
                answer.records += self._mapper.records(row, answer.reject)
        answer.doubts = {
            value: doubts[sought[value]] for value in values if sought[value] in doubts
        }
        return self._without_repeats(answer, has_all_of_each_id=key == "id")

    def by_time(self, period: Period) -> Answer[Record]:
        answer: Answer[Record] = Answer()
        limit = MAX_RECORDS
        with closing(self._table.rows(self._table.during(period))) as rows:
            for row in rows:
                records = self._mapper.records(row, answer.reject)
                answer.records += [record for record in records if record.overlaps(period)]
                if len(answer.records) > limit:
                    times = sorted(record.at for record in answer.records)
                    if period.start <= (middle := times[len(times) // 2]) < times[-1] <= period.end:
                        return Answer(split_at=middle)
                    limit *= 2
        return self._without_repeats(answer)

    def _rows_having(
        self, key: str, values: list[str], during: Condition | None, doubts: dict[str, str]
    ) -> list[dict[str, Any]]:
        """A value that the database refuses is found by halving, so it spoils no other."""
        try:
            return list(self._table.rows(self._table.having(key, values), during))
        except RefusedValueError as error:
            if len(values) == 1:
                doubts[values[0]] = f"the database cannot look for the {key} {values[0]}: {error}"
                return []
        middle = len(values) // 2
        halves = values[:middle], values[middle:]
        return [row for half in halves for row in self._rows_having(key, half, during, doubts)]

    def _exact_matches(
        self, key: str, batch: dict[str, str], rows: list[dict[str, Any]], doubts: dict[str, str]
    ) -> Iterator[dict[str, Any]]:
        """A collation or a cast may match a key that is written otherwise. Rules compare exactly,
        so they would miss a row that the agent's own query found. That key goes into `doubts`.
        """
        field, exact = self._mapper.fields[key], set(batch.values())
        for row in rows:
            try:
                found = field.read([row])
                is_loose = found not in exact and not self._mapper.filter.rules_out(row)
            except ValueError:
                is_loose = False  # The mapping will reject the row.
            if not is_loose:
                yield row
                continue
            form = loose_form(found or "")
            for value in [batch[form]] if form in batch else exact:
                doubts[value] = (
                    f"the database may take the {key} {value} to be {found}, which is written"
                    " otherwise; give it exactly as it is stored"
                )

    def _scan(self, key: str, wanted: set[str], period: Period) -> Answer[Record]:
        """Read every row, for a key that the mapping translates or takes from inside a value."""
        answer: Answer[Record] = Answer()

        def has_key(value: Any) -> bool:
            return not wanted.isdisjoint(members(value))

        def reject(fields: dict[str, Any], cause: str) -> None:
            if key not in fields or has_key(fields[key]):
                answer.reject(fields, cause)

        def may_hold_key(row: dict[str, Any]) -> bool:
            try:
                return any(has_key(self._mapper.value(key, r)) for r in self._mapper.rows(row))
            except ValueError:
                return True

        with closing(self._table.rows(self._table.during(period))) as rows:
            for row in filter(may_hold_key, rows):
                answer.records += self._mapper.records(row, reject)
        return answer

    def _without_repeats(
        self, answer: Answer[Record], has_all_of_each_id: bool = False
    ) -> Answer[Record]:
        """Rows that share an id are not merged: in a table, they may be one action done twice."""
        counts = Counter(record.id for record in answer.records)
        repeated = {id for id, count in counts.items() if count > 1}
        if not has_all_of_each_id:
            repeated |= self._repeated_in_table(counts)
        records, answer.records = answer.records, []
        for record in records:
            content = hash(record)
            if record.id in repeated or self._contents.setdefault(record.id, content) != content:
                fields = {name: getattr(record, name) for name in ("id", "at", *record.keys)}
                remedy = "map id to a column that is unique"
                answer.reject(fields, f"the id {record.id} is on more than one row; {remedy}")
            else:
                answer.records.append(record)
        return answer

    def _repeated_in_table(self, ids: Collection[str]) -> set[str]:
        """Another row with the same id may be under another key, or in another period."""
        repeated: set[str] = set()
        if not ids or not self._table.can_search("id"):
            return repeated
        for batch in chunked({self._mapper.row_id(id) for id in ids}, KEYS_PER_QUERY):
            if suspects := self._table.repeated_ids(batch):
                rows = self._table.rows(self._table.having("id", suspects))
                found = (r for row in rows for r in self._mapper.records(row, lambda *_: None))
                repeated |= {id for id, count in Counter(r.id for r in found).items() if count > 1}
        return repeated
