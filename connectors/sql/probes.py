"""What `auditor doctor` tries on a user's database."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial
from itertools import islice

from auditor.connectors.base.mapping import Mapper
from auditor.connectors.base.probes import READ_ONLY, Probe, ProbeResult, Result, warn_if_empty
from auditor.connectors.sql import SqlOptions
from auditor.connectors.sql.snapshot import Snapshot
from auditor.connectors.sql.table import Table
from auditor.connectors.vendor import ConnectorContext
from auditor.model.values import Unknown, counted, format_value, join_some, join_words

_SAMPLE_RECORDS = 50
_MOST_ROWS = 10_000  # that are read to find those, as `where` may choose few


def probes(
    mappers: Mapping[str, Mapper], options: SqlOptions, context: ConnectorContext, now: datetime
) -> Iterator[Probe]:
    snapshot = Snapshot(options, context.environ, context.folder)
    context.wire.resources.callback(snapshot.close)
    as_of = snapshot.begin(now)
    if as_of:
        result: Result = "warning" if now - as_of > options.max_age else "ok"
        message = f"it is a copy that is complete up to {format_value(as_of)}"
        yield Probe("lag", lambda: ProbeResult(result, message))
    for name, mapper in mappers.items():
        read = partial(_try_table, snapshot, options, name, mapper)
        yield Probe(
            f"{mapper.type.noun()} records",
            partial(context.wire.ask, name, read, ProbeResult),
            (mapper.type,),
        )
    yield Probe(READ_ONLY, partial(_write_access, snapshot))


def _try_table(snapshot: Snapshot, options: SqlOptions, name: str, mapper: Mapper) -> ProbeResult:
    spec = options.records[name]
    table = Table(snapshot, spec, mapper, options.timezone)
    rows = list(table.rows(limit=_MOST_ROWS if spec.where or spec.each else _SAMPLE_RECORDS))
    if warning := warn_if_empty(rows, "rows"):
        return warning
    causes: list[str] = []
    mapped = (r for row in rows for r in mapper.records(row, lambda _, cause: causes.append(cause)))
    records = list(islice(mapped, _SAMPLE_RECORDS))
    if causes:
        return ProbeResult("problem", f"a row of {spec.origin} does not fit ({causes[0]})")
    if not records:
        tried, key = counted(len(rows), "row"), "where" if spec.where else "each"
        return ProbeResult("warning", f"it found none in {tried} of {spec.origin}; check {key}")
    for value in (getattr(record, field) for record in records for field in mapper.fields):
        if isinstance(value, Unknown):
            return ProbeResult("warning", value.reason)
    if scanned := [key for key in ("id", *mapper.type.keys) if not table.can_search(key)]:
        slow = f"a look-up by {join_words(scanned, 'or')} reads every row"
        return ProbeResult("ok", f"can be read; {slow}, as that is no plain column with values")
    return ProbeResult("ok", "can be read")


def _write_access(snapshot: Snapshot) -> ProbeResult:
    rights = snapshot.write_rights()
    if rights is None:
        return ProbeResult("cannot tell", "the account has roles; check what they may do")
    if rights and not snapshot.dialect.has_accounts:
        return ProbeResult("warning", f"it is opened read-only, but this user has {rights[0]}")
    if rights:
        remedy = "the auditor only reads, so give it an account that can do no more"
        return ProbeResult("unsafe", f"the account has {join_some(rights, 3)}; {remedy}")
    return ProbeResult("ok", "the account has no right to write to a table")
