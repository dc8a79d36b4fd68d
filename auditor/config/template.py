"""The settings that `auditor init` writes, from what the checks and the vendors declare."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args, get_type_hints

from auditor.config.catalogue import Catalogue
from auditor.config.toml_lines import entry, header, prose
from auditor.connectors.vendor import PLACEHOLDER, SourceOptions, Vendor
from auditor.definition.check import Check
from auditor.model.records import Record
from auditor.model.values import Money, join_words

AGENT = "my-agent"
_EXAMPLES = {"duration": "1d", "limits": {"USD": 100}, "number": 1, "text": PLACEHOLDER}
_INTRODUCTION = (
    'Settings for auditor. Remove the "# " from a line to switch it on, and from its [table] too.'
    " Each shows the default, unless it is marked as required or as an example. Secrets never go"
    " here: keys that end in _env rename the variables that hold them."
)


class Template:
    def __init__(self, catalogue: Catalogue, checks: Sequence[Check], files: Sequence[str]) -> None:
        """`files` are the user's own checks, relative to the settings."""
        self._catalogue, self.checks, self._files = catalogue, checks, files
        self.vendors: dict[str, Vendor] = {}
        self.exports: dict[str, set[type[Record]]] = {}  # for roles that no vendor serves
        for check in checks:
            for role, types in sorted(check.roles.items()):
                names = self.sources_for(check, role)
                self.vendors |= {name: catalogue.vendors[name] for name in names}
                if not names:
                    self.exports.setdefault(role, set()).update(types)

    def sources_for(self, check: Check, role: str) -> list[str]:
        """The vendors that can serve the role, with the fallbacks last."""
        vendors = self._catalogue.vendors
        names = [name for name, v in vendors.items() if check.roles[role].issubset(v.serves)]
        return sorted(names, key=lambda name: role in vendors[name].fallback_roles)

    def roles(self, vendor: str) -> list[str]:
        return sorted({r for c in self.checks for r in c.roles if vendor in self.sources_for(c, r)})

    def text(self) -> str:
        top = [*prose(_INTRODUCTION), "", *entry("database", "auditor.db", "Relative to this file")]
        if self._files:
            top += entry("check_files", self._files, "Your own checks", on=True)
        sections = [
            top,
            *(self._source(name, vendor) for name, vendor in self.vendors.items()),
            *(self._export(role, types) for role, types in self.exports.items()),
            *map(self._check, self.checks),
            self._agent(),
        ]
        return "\n\n".join("\n".join(lines) for lines in sections) + "\n"

    def _source(self, name: str, vendor: Vendor) -> Iterator[str]:
        roles = self.roles(name)
        uses = [(check, role) for check in self.checks for role in roles if role in check.roles]
        others = {other for check, role in uses for other in self.sources_for(check, role)} - {name}
        about = f"{name} can serve {join_words(roles)}."
        if others:
            about += f" See also {join_words(sorted(others))}."
        if vendor.credentials:
            about += f" {vendor.credentials}."
        yield from prose(about)
        yield header("sources", name, on=not required_options(vendor) and not others)
        yield from _options(vendor)

    def _export(self, role: str, types: set[type[Record]]) -> Iterator[str]:
        yield from prose(
            f"No vendor serves {role}, so here is an example that reads an export. Put its columns"
            ' on the right of each field. For a database, use type = "sql", and for a JSON API,'
            ' type = "http".'
        )
        name = f"{role}-export"
        yield header("sources", name, on=False)
        yield from entry("type", "file")
        covers = {"from": "90d", "to": "modified"}
        yield from entry("covers", covers, "The period whose records are all in the files")
        for type in sorted(types, key=lambda type: type.type_name):
            yield header("sources", name, "records", type.type_name, on=False)
            yield from entry("path", f"{type.type_name.partition('.')[2]}.csv")
            yield header("sources", name, "records", type.type_name, "fields", on=False)
            hints = get_type_hints(type)
            for field in type.__struct_fields__:
                column: Any = field
                if Money in (hints[field], *get_args(hints[field])):
                    column = {"from": field, "currency_from": "currency"}
                if field != "parent" and not (field == "state" and type.declared):
                    yield from entry(field, column)

    def _check(self, check: Check) -> Iterator[str]:
        yield from prose(check.title)
        yield header("checks", check.name, on=True)
        values: dict[str, object] = {}
        for name, setting in check.settings.items():
            value, about = setting.default, setting.help
            if value is None:
                value = _EXAMPLES.get(setting.type, setting.choices[:1] or [PLACEHOLDER])
                about = f"Example, as it has no default. {about}"
            elif (other := str(value).removeprefix("$settings.")) in values:
                value, about = values[other], f"{about}. By default, the same as {other}"
            values[name] = value
            choices = f" ({', '.join(setting.choices)})" if setting.choices else ""
            yield from entry(name, value, about + choices)
        yield from entry("skip", [], f"Rules to turn off: {', '.join(check.rules)}")
        able = {role: self.sources_for(check, role) for role in sorted(check.roles)}
        if chosen := {role: names[0] for role, names in able.items() if len(names) > 1}:
            about = "Example. The source for a role that several could serve"
            yield from entry("sources", chosen, about)

    def _agent(self) -> Iterator[str]:
        yield from prose("An example of an agent, under the name that its claims give.")
        yield header("agents", AGENT, on=False)
        yield from entry("expect_every", "1d", "A run is incomplete if it is silent for longer")
        yield from entry("token_env", "MY_AGENT_TOKEN", "Only for reporting to `auditor serve`")
        yield ""
        yield from prose(
            "Which records this agent made; {} means all of them. With a footprint, unreported"
            " actions are found, and only records inside it are matched to the agent's actions."
        )
        yield header("agents", AGENT, "footprint", on=False)
        primary_sources = (self._primary_source(check) for check in self.checks if check.primary)
        for name in dict.fromkeys(primary_sources):
            if vendor := self.vendors.get(name):
                by = join_words(list(vendor.footprint_fields), "or")
                about = f"By {by}" if vendor.footprint_fields else ""
                yield from entry(name, vendor.footprint_example, about)
            else:
                yield from entry(name, {}, "By any text field")

    def _primary_source(self, check: Check) -> str:
        names = self.sources_for(check, check.primary_role)
        return names[0] if names else f"{check.primary_role}-export"


def _options(vendor: Vendor) -> Iterator[str]:
    """The required options come first, and those that every source has come last."""
    required = required_options(vendor)
    fields, common = vendor.options.model_fields, SourceOptions.model_fields
    left_out = ("type", "base_url") if vendor.options.tenant else ("type",)
    keys = [key for key in fields if key not in left_out]
    keys.sort(key=lambda key: (key not in required, key in common, key.endswith("_env")))
    for key in keys:
        field = fields[key] if fields[key].description else common.get(key, fields[key])
        default = fields[key].get_default(call_default_factory=True)
        about = f". {field.description}" if field.description else ""
        if key not in required and default is not None:
            yield from entry(key, default, field.description or "")
        elif field.examples:
            label = "Required" if key in required else "Example"
            yield from entry(key, field.examples[0], label + about)
        else:
            label = "Required" if key in required else "Optional"
            yield from prose(f"{key}: {label}{about}")


def required_options(vendor: Vendor) -> list[str]:
    if tenant := vendor.options.tenant:
        return [tenant[0], *vendor.required_options]
    fields = vendor.options.model_fields
    required = [key for key, field in fields.items() if field.is_required()]
    return [*required, *vendor.required_options]
