"""Reads `auditor.toml`. It imports little, for the commands that need only the database."""

import tomllib
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from auditor.model.errors import UsageError, unknown_name

DEFAULT = Path("auditor.toml")
UI_KEYS = ("reviewers", "ui")  # No run depends on these.
_KEYS = (
    "database",
    "retention",
    "check_files",
    "tools",
    "sources",
    "checks",
    "agents",
    "guard",
    "webhook",
    *UI_KEYS,
)


def _has_nested(key: str, table: dict[str, Any]) -> bool:
    """A line that is added at the end of the file belongs to the last table."""
    inner = (value for value in table.values() if isinstance(value, dict))
    return any(key in each or _has_nested(key, each) for each in inner)


@dataclass(frozen=True)
class SettingsFile:
    path: Path = DEFAULT
    data: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path | None) -> "SettingsFile":
        if path is None and not DEFAULT.exists():
            return cls()
        path = path or DEFAULT
        try:
            data = tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=Decimal)
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"{path} is not valid TOML: {error}") from None
        for key in data.keys() - _KEYS:
            raise UsageError(f"{path}: {unknown_name('key', key, _KEYS)}")
        if _has_nested("check_files", data):
            raise UsageError(f"{path}: move check_files to the top, above every [table]")
        return cls(path, data)

    @property
    def found(self) -> Path | None:
        """What to give as --config, to get these settings."""
        return self.path if self.data else None

    @property
    def database(self) -> Path:
        name = self.data.get("database", "auditor.db")
        if not isinstance(name, str) or not name:
            raise UsageError(f"{self.path}: database: give a file name")
        return self.path.parent / Path(name).expanduser()

    @property
    def check_files(self) -> list[Path]:
        return self._paths("check_files", 'files or folders, like ["checks"]')

    @property
    def tool_files(self) -> list[Path]:
        return self._paths("tools", 'files of tool mappings, like ["tools.yaml"]')

    def _paths(self, key: str, wanted: str) -> list[Path]:
        given = self.data.get(key, [])
        names = given if isinstance(given, list) else [given]
        if not all(isinstance(name, str) and name for name in names):
            raise UsageError(f"{self.path}: {key}: give {wanted}")
        return [self.path.parent / Path(name).expanduser() for name in names]

    @property
    def source_types(self) -> list[str]:
        sources = self.data.get("sources")
        tables = sources.items() if isinstance(sources, dict) else ()
        return [str(table.get("type", name)) for name, table in tables if isinstance(table, dict)]
