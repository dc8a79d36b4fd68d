"""Code outside `auditor.store` asks for rows by name, and never hands the store SQL."""

import ast
import re
from pathlib import Path

import pytest

import auditor

SOURCE = Path(auditor.__file__).parent
SQL = re.compile(r"\b(SELECT|WHERE|IS NULL|IS NOT|json_each)\b|[=<>] [?']| IN \(")
SHARED_NAMES = {*dir(list), *dir(set)}  # such as `append`, which the ledger has too


def public_store_methods():
    trees = (ast.parse(path.read_text()) for path in (SOURCE / "store").glob("*.py"))
    functions = (n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.FunctionDef))
    return {f.name for f in functions if not f.name.startswith("_")} - SHARED_NAMES


# These run a whole statement on the connection, which only the store may do.
CONNECTION_METHODS = {"execute", "executemany", "value", "column", "exists"}
STORE_METHODS = public_store_methods() - CONNECTION_METHODS


def called_name(call):
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def is_sql(node):
    if isinstance(node, ast.JoinedStr):
        return any(map(is_sql, node.values))
    if isinstance(node, ast.Call):
        return called_name(node) == "json_list"
    return isinstance(node, ast.Constant) and bool(SQL.search(str(node.value)))


def lines_that_pass_sql(code):
    lines = []
    for call in (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)):
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        builds_filter = called_name(call) == "FindingFilter" and arguments
        if builds_filter or (called_name(call) in STORE_METHODS and any(map(is_sql, arguments))):
            lines.append(call.lineno)
    return lines


def test_no_sql_is_passed_into_the_store():
    paths = [path for path in SOURCE.rglob("*.py") if SOURCE / "store" not in path.parents]
    assert SOURCE / "server" / "app.py" in paths
    found = [f"{path}:{line}" for path in paths for line in lines_that_pass_sql(path.read_text())]
    assert found == []


def test_only_the_store_runs_statements():
    packages = {
        path.relative_to(SOURCE).parts[0]
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and called_name(node) in CONNECTION_METHODS
        if called_name(node).startswith("execute") or any(map(is_sql, node.args))
    }
    assert packages == {"store"}


@pytest.mark.parametrize(
    "code",
    [
        "FindingFilter('stale')",
        "FindingFilter(where=condition)",
        "runs.latest(1, 'runs.id = ?', 7)",
        "runs.latest(1, f'{column} IS NULL')",
        "FindingFilter.of_rows(json_list(rows))",
    ],
)
def test_the_scan_notices_sql(code):
    assert lines_that_pass_sql(code) == [1]


def test_no_filter_gives_its_sql_to_code_outside_the_store():
    paths = [path for path in SOURCE.rglob("*.py") if SOURCE / "store" not in path.parents]
    users = [path for path in paths if "auditor.store.filters" in path.read_text()]
    assert SOURCE / "reports" / "period.py" in users
    assert [path for path in users if re.search(r"\.where\b", path.read_text())] == []
