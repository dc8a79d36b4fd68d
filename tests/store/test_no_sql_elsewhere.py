"""No SQL is written or run outside `store/`, apart from that of the sql connector."""

import ast
import re

from tests.harness import ROOT

HOMES = ("auditor/store/", "connectors/sql/")
SQL = re.compile(
    r"\b(SELECT|INSERT|DELETE FROM|UPDATE|REPLACE INTO|PRAGMA|VACUUM|WHERE|JOIN|ORDER BY"
    r"|(CREATE|DROP) (TEMP|TABLE|INDEX|VIEW))\b"
)
# A condition alone has no such word, so the methods of `Database` that take SQL count too.
METHODS = {
    "execute",
    "executemany",
    "executescript",
    "value",
    "column",
    "exists",
    "temporary_table",
}


def is_sql(node):
    match node:
        case ast.Constant(value=str(text)):
            return bool(SQL.search(text))
        case ast.Call(func=ast.Attribute(value=owner, attr=method), args=[_, *_]):
            return method in METHODS and ast.unparse(owner).endswith(("db", "database"))
    return False


def test_no_sql_leaves_the_store():
    with_sql = {
        file.relative_to(ROOT).as_posix()
        for package in ("auditor", "connectors")
        for file in (ROOT / package).rglob("*.py")
        if any(map(is_sql, ast.walk(ast.parse(file.read_bytes()))))
    }
    assert "auditor/store/ledger.py" in with_sql
    assert {name for name in with_sql if not name.startswith(HOMES)} == set()
