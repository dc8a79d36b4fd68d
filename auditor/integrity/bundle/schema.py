"""The fields that a bundle holds. They are listed here so that they do not follow the database."""

FORMAT = 2

# For each format, the tables and fields that it added. A released format never changes.
_ADDED = {
    1: {
        "findings": "action_id check_name agent subject verdict final claim reported observed"
        " severity headline acted_at checked_at watch_until run_id first_run stale origin policy"
        " amount currency review flagged notes",
        "reviews": "id action at decision reason by user verdict broken",
        "history": "id action run_id at verdict was headline policy pins reason rules",
        "actions": "id agent action_id origin began at claim open void pins terms reason basis"
        " judgement failed_run",
        "ledger": "id batch received_at origin agent action_id at status action target report"
        " extra place outage",
        "admissions": "agent action_id at content state reasons owed_after used changed"
        " decided_at decided_by note",
        "policies": "hash document",
        "runs": "id command version started_at settings taken sources summary",
        "streams": "id source type",
        "records": "row stream id at since read_at body",
        "record_versions": "record since read_at body",
        "record_keys": "stream key value record",
        "coverage": "stream key value start end since read_at gap reason",
        "settings": "hash document",
    },
    2: {
        "actions": "frozen",
        "backing": "action selection record strength",
        "findings": "conversation assignee unresolved",
        "comments": "id action at kind text by user",
    },
}

# The database's column for each field that has another name there.
COLUMN_OF = {("records", "read_at"): "last_read", ("coverage", "read_at"): "last_read"}


def fields_of(format: int) -> dict[str, list[str]]:
    """Each table's fields in a bundle of this format."""
    fields: dict[str, list[str]] = {}
    for number in range(1, format + 1):
        for table, names in _ADDED[number].items():
            fields.setdefault(table, []).extend(names.split())
    return fields
