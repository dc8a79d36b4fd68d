"""The checks and the kinds of source that a run can use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from auditor.connectors.records import CATALOGUE
from auditor.connectors.registry import VENDORS
from auditor.connectors.vendor import Vendor
from auditor.definition.check import Check
from auditor.definition.files import load_check
from auditor.model.errors import UsageError, unknown_name
from auditor.model.records import Record


@dataclass(frozen=True)
class Catalogue:
    checks: Mapping[str, Check]
    vendors: Mapping[str, Vendor]
    types: Mapping[str, type[Record]]

    def check(self, name: str) -> Check:
        if name not in self.checks:
            raise UsageError(unknown_name("check", name, self.checks))
        return self.checks[name]


@cache
def shipped() -> Catalogue:
    folder = sorted(files("auditor.checks").iterdir(), key=lambda file: file.name)
    checks = [load_check(file, CATALOGUE) for file in folder if file.name.endswith(".yaml")]
    return Catalogue({check.name: check for check in checks}, VENDORS, CATALOGUE)
