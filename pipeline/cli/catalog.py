"""`pipeline catalog` and `pipeline schema`."""

import json
from dataclasses import replace
from typing import Annotated, Any

import typer

from pipeline.cli.options import Format, FormatOption
from pipeline.cli.output import note, print_records, print_tables
from pipeline.reports.tables import Table, records_table
from pipeline.util.errors import InputError
from pipeline.util.names import plain_name, unknown_name
from pipeline.util.text import label_text

CatalogEntry = dict[str, Any]

_COLUMNS = ("kind", "name", "parameters", "metrics", "description", "origin")
_SECTIONS = {
    "game": ("Games", ("name", "parameters", "metrics", "description")),
    "shuffle": ("Shuffles", ("name", "parameters", "description")),
    "example": ("Examples, for pipeline init --example NAME", ("name", "description")),
}


def catalog(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="A game or shuffle to describe in full."),
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List the games and shuffles with their parameters, and the example configs.

    Examples:

        pipeline catalog

        pipeline catalog match

        pipeline catalog --format json
    """
    from pipeline.config.catalog import catalog_entries
    from pipeline.plugins.registry import Registry

    registry = Registry()
    entries = catalog_entries(registry)
    for fault in registry.faults:
        note(f"warning: {fault}")
    if name is not None:
        entries = _named(name, entries)
    if format != Format.TABLE:
        print_records(entries if format == Format.JSON else map(_flat, entries), format, _COLUMNS)
    elif name is None:
        print_tables(_section(kind, entries) for kind in _SECTIONS)
    else:
        print_tables(map(_details, entries))


def _named(name: str, entries: list[CatalogEntry]) -> list[CatalogEntry]:
    components = [entry for entry in entries if entry["kind"] != "example"]
    found = [entry for entry in components if entry["name"] == plain_name(name)]
    if not found:
        raise InputError(unknown_name("game or shuffle", name, (e["name"] for e in components)))
    return found


def _flat(entry: CatalogEntry) -> CatalogEntry:
    parameters = (
        each["name"] + ("" if each["default"] is None else f"={_default(each)}")
        for each in entry["parameters"]
    )
    return entry | {"parameters": ", ".join(parameters), "metrics": ", ".join(entry["metrics"])}


def _default(parameter: CatalogEntry) -> str:
    value = parameter["default"]
    if value is None:
        return "required" if parameter["required"] else ""
    return value if isinstance(value, str) else json.dumps(value)


def _section(kind: str, entries: list[CatalogEntry]) -> Table:
    title, columns = _SECTIONS[kind]
    rows = [_flat(entry) for entry in entries if entry["kind"] == kind]
    origins = ("origin",) if len({row["origin"] for row in rows}) > 1 else ()
    return replace(records_table(rows, (*columns, *origins)), title=title)


def _details(entry: CatalogEntry) -> Table:
    rows = [
        each | {"parameter": each["name"], "default": _default(each)}
        for each in entry["parameters"]
    ]
    return replace(
        records_table(rows, ("parameter", "type", "default", "description")),
        title=f"The {entry['kind']} {entry['name']}",
        subtitle=label_text(entry["description"]),
        footnotes=[label_text(f"Metrics: {_flat(entry)['metrics']}.")] if entry["metrics"] else [],
    )


def schema() -> None:
    """Print the JSON Schema of configs, for completion and checking in an editor.

    Save it, and start a config with the line `# yaml-language-server: $schema=schema.json`.

    Examples:

        pipeline schema > schema.json
    """
    from pipeline.config.schema import config_schema
    from pipeline.plugins.registry import Registry

    print(json.dumps(config_schema(Registry()), indent=2))
