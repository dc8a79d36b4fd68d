"""The index `record_keys`, which is not sealed, because it follows from the stored records.

The sealed column `streams.indexed` lists the fields that it must hold, so that `verify` can check
it without knowing any record's type.
"""

from collections.abc import Iterator, Sequence

import msgspec

from auditor.model.records import Record
from auditor.store.database import Database, json_list

Entry = tuple[int, str, str, int]  # a row of `record_keys`


def keep_in_step(db: Database, stream: int, type: type[Record]) -> None:
    """Build the stream's index again if its type now has other keys than it was built for."""
    fields = [key for key in type.keys if key in type.__struct_fields__]
    sql = "UPDATE streams SET indexed = ?1 WHERE id = ?2 AND indexed != ?1"
    if db.execute(sql, (json_list(fields), stream)).rowcount:
        sql = "DELETE FROM record_keys WHERE stream = ? AND key IN (SELECT value FROM json_each(?))"
        db.execute(sql, (stream, json_list(fields)))
        sql = "INSERT OR IGNORE INTO record_keys VALUES (?, ?, ?, ?)"
        db.executemany(sql, entries(db, stream, fields))


def entries(db: Database, stream: int, fields: Sequence[str]) -> Iterator[Entry]:
    """What the index must hold for every version of the stream's records, with repeats."""
    for row, body in db.execute(
        "SELECT row, body FROM records WHERE +stream = ?1 UNION ALL SELECT row, v.body"
        " FROM record_versions v CROSS JOIN records ON row = record WHERE stream = ?1",
        (stream,),
    ):
        record = msgspec.json.decode(body)
        for field in fields:
            held = record.get(field)
            for value in held if isinstance(held, list) else [held]:
                if value and isinstance(value, str):
                    yield stream, field, value, row
