"""Loads a file or a mapping as a checked config."""

import json
import os
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.config.cells import read_deck_size, read_seed
from pipeline.config.components import ComponentReader
from pipeline.config.decks import is_by_size, read_deck
from pipeline.config.experiments import expand
from pipeline.config.joint_budget import affordable_joint_limit, with_joint_limit
from pipeline.config.metrics import read_metrics
from pipeline.config.model import Config
from pipeline.config.overrides import apply_override
from pipeline.config.reading.nodes import Map, Node, Scalar, is_blank, plain, shown
from pipeline.config.reading.problems import (
    STORED,
    LocatedError,
    Place,
    Problems,
    gathering,
    mistake,
    refuse_doubtful,
)
from pipeline.config.reading.python_reader import read_python
from pipeline.config.reading.values import (
    listed,
    read_choice,
    read_map,
    read_number,
    read_record,
    read_text,
)
from pipeline.config.reading.yaml_reader import read_text_file, read_yaml
from pipeline.config.safe_names import default_name, named_entries, read_name
from pipeline.config.templates import (
    CONFIG_KEYS,
    DEFAULTS_KEYS,
    EXPERIMENT_KEYS,
    SWEPT_BY_NAME,
    Template,
    Written,
    is_several,
    read_sweep,
    read_template,
    report_unused,
)
from pipeline.config.trials import read_trials
from pipeline.config.variables import references, used_variables
from pipeline.plugins.capture import capture_file
from pipeline.plugins.registry import Registry
from pipeline.plugins.sources import PluginError, PluginSource
from pipeline.stats.estimates import DEFAULT_METHOD, IntervalMethod, low_level_problem
from pipeline.util.errors import ConfigError
from pipeline.util.limits import MAX_EXPERIMENTS
from pipeline.util.names import find_name

_NO_FILE = Path("config")
_EXAMPLE = "{experiments: {my_experiment: {game: high_low}}}"


def load_config(
    source: str | os.PathLike[str] | Mapping[str, Any],
    *,
    overrides: Sequence[str] = (),
    plugins: Sequence[PluginSource] | None = None,
) -> Config:
    """Read and check a config, and expand it into cells. A ConfigError lists every problem.

    `overrides` are `KEY=VALUE`, as for `--set`. If `plugins` is given, just those are loaded: no
    file that the config names, and no installed one.
    """
    try:
        with gathering() as problems:
            root, text, path = _read_source(source, problems)
            return _Loader(root, overrides, problems).config(text, path, plugins)
    except LocatedError as error:
        raise ConfigError(str(error)) from None


def load_stored_config(resolved: Mapping[str, Any], plugins: Sequence[PluginSource]) -> Config:
    """Load the config of a stored run. What is only likely to mislead is not refused there."""
    with gathering() as problems:
        root = read_map(read_python(resolved, problems, STORED), "a config", _EXAMPLE)
        return _Loader(root, (), problems).config("", _NO_FILE, plugins)


def name_in(path: Path) -> str:
    """The name that a config gives its runs. No plug-in is loaded."""
    try:
        root = _read_source(path, Problems())[0]
        given = (value for key, value in root.entries if find_name(key.text, ["name"]))
        return next(map(_run_name, given), default_name(path.stem))
    except LocatedError as error:
        raise ConfigError(str(error)) from None


def text_and_plugins(path: Path) -> tuple[str, list[PluginSource]]:
    """A config's text, and the files of the plug-ins that it names. None is loaded."""
    try:
        root, text, _ = _read_source(path, Problems())
        given = (value for key, value in root.entries if find_name(key.text, ["plugins"]))
        return text, [_captured(each, path.parent) for node in given for each in listed(node)]
    except LocatedError as error:
        raise ConfigError(str(error)) from None


def _read_source(source: object, problems: Problems) -> tuple[Map, str, Path]:
    if isinstance(source, Mapping):
        path, root = _NO_FILE, read_python(source, problems)
        text = json.dumps(plain(root), indent=2, ensure_ascii=False) + "\n"
    elif isinstance(source, str | os.PathLike):
        path = Path(os.path.expanduser(source))  # noqa: PTH111 - Path raises for an unknown user
        text = read_text_file(path)
        root = read_yaml(text, Place(str(path), 1), problems)
    else:
        raise ConfigError(f"a config is a path or a mapping, not {type(source).__name__}.")
    return read_map(root, "a config", _EXAMPLE), text, path


class _Loader:
    def __init__(self, root: Map, overrides: Sequence[str], problems: Problems) -> None:
        self._problems = problems
        self._overrides = tuple(overrides)
        self._replaced = [scalar for scalar, _ in references([root])] if overrides else []
        for override in overrides:
            with problems:
                root = apply_override(root, override, problems)
        self._place = root.place
        known = len(problems)
        self._keys = read_record(
            _without_ignored_keys(root, problems),
            "key",
            CONFIG_KEYS,
            problems,
        )
        self._is_whole = len(problems) == known

    def config(self, text: str, path: Path, plugins: Sequence[PluginSource] | None) -> Config:
        head: dict[str, Any] = {
            "name": default_name(path.stem),
            "description": "",
            "confidence": 0.95,
            "interval": DEFAULT_METHOD,
        }
        readers = (_run_name, _description, _confidence, _interval)
        for key, read in zip(list(head), readers, strict=True):
            if key in self._keys:
                with self._problems:
                    head[key] = read(self._keys[key])
        registry = Registry(use_installed=plugins is None)
        reader = ComponentReader(registry, self._add_plugins(registry, path.parent, plugins))
        notes: list[str] = []
        experiments, resolved = expand(self._templates(reader), reader, self._problems, notes)
        if path != _NO_FILE:
            words = os.fspath(path), *(word for each in self._overrides for word in ("--set", each))
            experiments = tuple(replace(each, config_words=words) for each in experiments)
        sources = tuple(registry.sources)
        return Config(
            **head,
            experiments=with_joint_limit(experiments, affordable_joint_limit(experiments)),
            plugins=sources,
            text=text,
            overrides=self._overrides,
            resolved={**head, **_plugin_files(sources), "experiments": resolved},
            notes=(*registry.notes, *notes),
        )

    def _add_plugins(
        self, registry: Registry, folder: Path, plugins: Sequence[PluginSource] | None
    ) -> Problems:
        node = self._keys.get("plugins", Scalar(self._place, None))
        failures = Problems()
        for each in listed(node) if plugins is None else plugins:
            with failures:
                _add_plugin(registry, each, folder, node.place)
        with self._problems:
            failures.check()
        return failures

    def _templates(self, reader: ComponentReader) -> list[Template]:
        defaults = self._defaults(reader)
        templates = []
        for name, key, node in named_entries(self._experiments(), "experiment", self._problems):
            with self._problems:
                written = self._written(name, key, node, defaults)
                templates.append(read_template(written, reader, self._problems))
        if not self._problems:
            sweep = read_sweep(defaults, self._problems)
            used = used_variables([*defaults.values(), *self._replaced], sweep)
            used.update(name for template in templates for name in template.dimensions)
            report_unused(sweep, used, self._problems)
        return templates

    def _experiments(self) -> Map:
        node = self._keys.get("experiments", Scalar(self._place, None))
        mapping = read_map(node, "experiments", "{my_experiment: {game: high_low}}")
        if not mapping.entries and self._is_whole:
            raise mistake(
                node.place,
                f"there are no experiments. Write one, as in {_EXAMPLE}; "
                "`pipeline init` gives a config to start from.",
            )
        if len(mapping.entries) > MAX_EXPERIMENTS:
            raise mistake(
                mapping.place, f"this is past the limit of {MAX_EXPERIMENTS:,} experiments."
            )
        return mapping

    def _written(self, name: str, key: Scalar, node: Node, defaults: dict[str, Node]) -> Written:
        if find_name(name, EXPERIMENT_KEYS) and not (isinstance(node, Map) or is_blank(node)):
            raise mistake(
                key.place,
                f"{name} belongs to an experiment, which needs a name. Indent it under one, as in "
                f"{_EXAMPLE}.",
            )
        mapping = read_map(node, f"the experiment {name!r}", "{game: high_low}")
        own = read_record(
            mapping,
            "experiment key",
            EXPERIMENT_KEYS,
            self._problems,
            example="{game: {match: {payout: 3}}, shuffle: {riffle: 7}, deck: {packs: 8}}",
        )
        is_whole = self._is_whole and len(own) == len(mapping.entries)
        return Written(name, key.place, own, defaults, self._replaced, is_whole)

    def _defaults(self, reader: ComponentReader) -> dict[str, Node]:
        defaults = {}
        with self._problems:
            node = self._keys.get("defaults", Scalar(self._place, None))
            mapping = read_map(node, "defaults", "{trials: 1e6}")
            defaults = read_record(
                mapping,
                "defaults key",
                DEFAULTS_KEYS,
                self._problems,
            )
            self._is_whole &= len(defaults) == len(mapping.entries)
        with self._problems:
            if seed := self._keys.get("seed"):
                read_seed(seed)
                if defaults.setdefault("seed", seed) is not seed:
                    raise mistake(seed.place, "seed is set both here and in defaults. Keep one.")
        self._check_defaults(defaults, reader)
        return defaults

    def _check_defaults(self, defaults: Mapping[str, Node], reader: ComponentReader) -> None:
        """A wrong default is reported even if no experiment takes it up today."""
        readers = {
            "game": reader.game,
            "shuffle": reader.steps,
            "deck": lambda node: is_by_size(node) or read_deck(node),
            "deck_size": read_deck_size,
            "trials": read_trials,
            "seed": read_seed,
            "metrics": read_metrics,
        }
        for name, node in defaults.items():
            is_swept = name in SWEPT_BY_NAME and is_several(node)
            if name in readers and not is_swept and not any(references([node])):
                with self._problems:
                    readers[name](node)


def _without_ignored_keys(root: Map, problems: Problems) -> Map:
    """Leave out `$schema`, the `x-` keys that hold anchors, and an experiment's stray keys."""
    entries = []
    for key, value in root.entries:
        if (name := find_name(key.text, EXPERIMENT_KEYS)) and name != "seed":
            problems.add(key.place, f"{name} belongs under an experiment, or under defaults.")
        elif key.text != "$schema" and not key.text.lower().startswith("x-"):
            entries.append((key, value))
    return Map(root.place, entries)


def _add_plugin(registry: Registry, entry: Node | PluginSource, folder: Path, place: Place) -> None:
    try:
        if not isinstance(entry, PluginSource):
            place, entry = entry.place, _captured(entry, folder)
        registry.add(entry)
    except PluginError as error:
        raise mistake(place, str(error)) from None


def _captured(entry: Node, folder: Path) -> PluginSource:
    return capture_file(folder / read_text(entry, "a plug-in's path").replace("\\", "/"))


def _plugin_files(sources: Sequence[PluginSource]) -> dict[str, list[str]]:
    names = [source.name for source in sources if source.name.endswith(".py")]
    return {"plugins": names} if names else {}


def _run_name(node: Node) -> str:
    return read_name(node, "run")


def _description(node: Node) -> str:
    text = "" if is_blank(node) else read_text(node, "description")
    return unicodedata.normalize("NFC", text).strip()


def _confidence(node: Node) -> float:
    level = read_number(node, "confidence")
    if not 0 < level < 1:
        meant = f"{level}%" if 1 < level < 100 else "95%"
        raise mistake(
            node.place, f"confidence must lie between 0 and 1, not {shown(node)}. Write {meant}."
        )
    if problem := low_level_problem(level):
        refuse_doubtful(node.place, f"confidence {problem}")
    return level


def _interval(node: Node) -> IntervalMethod:
    if isinstance(node, Scalar) and find_name(node.text, ["clopper_pearson"]):
        return "exact"
    return "exact" if read_choice(node, "interval", ("wilson", "exact")) == "exact" else "wilson"
