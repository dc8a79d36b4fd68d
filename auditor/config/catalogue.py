"""The checks and the kinds of source that a run can use."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from auditor.config.settings_file import SettingsFile
from auditor.connectors.base.registry import VENDORS
from auditor.connectors.records import CATALOGUE
from auditor.connectors.vendor import Vendor
from auditor.definition.check import Check
from auditor.definition.compiler import compile_check
from auditor.definition.files import load_check
from auditor.definition.statements import verify_statements
from auditor.model.claims import NO_CHECK
from auditor.model.errors import UsageError, unknown_name
from auditor.model.records import Record
from auditor.model.values import join_words

ENTRY_POINTS = "auditor.sources"
# An action with no check uses this. It gets a verdict only if it went ahead though escalated.
UNCHECKED = compile_check({"name": NO_CHECK, "params": {}, "records": {}, "rules": {}}, {}, "")


@dataclass(frozen=True)
class Catalogue:
    checks: Mapping[str, Check]
    vendors: Mapping[str, Vendor]
    types: Mapping[str, type[Record]]

    def check(self, name: str) -> Check:
        if name not in self.checks:
            raise UsageError(unknown_name("check", name, self.checks))
        return self.checks[name]

    def why_unbound(self, check: Check, role: str, served: Mapping[str, Collection[str]]) -> str:
        """Why a role has no source. `served` names the record types of each configured source."""
        needed = {type.type_name for type in check.roles[role]}
        if able := [source for source, types in served.items() if needed.intersection(types)]:
            return (
                f"{join_words(able)} could each serve the role {role}; choose one with"
                f' sources = {{ {role} = "{able[0]}" }} under [checks.{check.name}]'
            )
        ways = [v.setup for v in self.vendors.values() if check.roles[role].intersection(v.serves)]
        names = join_words(sorted(needed))
        advice = "; or ".join(ways) or f"add a file, http or sql source that gives {names}"
        return f"no {role} source is configured; {advice}"

    def require_times(self, vendor: Vendor) -> None:
        """Raise `ValueError` if a check looks by time for records that the vendor does not date."""
        for check in self.checks.values():
            for selection in check.selections.values():
                if selection.type in vendor.undated and selection.needs_time:
                    raise ValueError(
                        f'records."{selection.type.type_name}".fields: it also needs at, as'
                        f" {check.name} finds its {selection.title} by time, with own or during"
                    )

    def with_files(self, paths: Iterable[Path]) -> "Catalogue":
        checks, types = dict(self.checks), dict(self.types)
        for path in paths:
            check = load_check(path, self.types)
            if check.name in (*checks, UNCHECKED.name):
                raise UsageError(f"{path.name}: there is a check named {check.name} already")
            for name, type in check.types.items():
                if types.setdefault(name, type) is not type:
                    raise UsageError(f"{path.name}: the type {name} is defined otherwise elsewhere")
            verify_statements(check, types)
            checks[check.name] = check
        return Catalogue(checks, self.vendors, types)


@cache
def shipped() -> Catalogue:
    folder = sorted(files("auditor.checks").iterdir(), key=lambda file: file.name)
    checks = [load_check(file, CATALOGUE) for file in folder if file.name.endswith(".yaml")]
    return Catalogue({check.name: check for check in checks}, VENDORS, CATALOGUE)


def with_plugins_of(file: SettingsFile) -> Catalogue:
    """The shipped catalogue, with the vendors of those entry points that the settings name."""
    names = set(file.source_types) - VENDORS.keys()
    if not names:
        return shipped()
    from importlib.metadata import entry_points

    vendors, types = dict(VENDORS), dict(CATALOGUE)
    for point in entry_points(group=ENTRY_POINTS):
        if point.name in names:
            try:
                vendor = point.load()
            except Exception as error:  # A plug-in can raise anything.
                raise UsageError(f"cannot load {point.value}: {error!r}") from None
            if not isinstance(vendor, Vendor):
                raise UsageError(f"{point.value} is not a Vendor")
            vendors[point.name] = vendor
            types = {type.type_name: type for type in vendor.serves} | types
    return Catalogue(shipped().checks, vendors, types)


def catalogue_for(file: SettingsFile) -> Catalogue:
    """The shipped checks and vendors, with those that the settings add."""
    return with_plugins_of(file).with_files(check_files(file.check_files))


def check_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        inside = (file for file in path.glob("[!.]*") if file.suffix in (".yaml", ".yml"))
        yield from sorted(inside) if path.is_dir() else [path]
