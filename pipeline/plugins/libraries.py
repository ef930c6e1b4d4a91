"""Which installed libraries a plug-in's counts may depend on, and which version of each is here.

This package's own dependencies are left out: the pinned counts hold for all their versions.
"""

import functools
import hashlib
import importlib.util
import re
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from pipeline.plugins.imports import is_installed

_OWN_DISTRIBUTION = "card-dice-pipeline"


def libraries_among(modules: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """Return those of these top-level modules that belong to other libraries, with versions."""
    candidates = set(modules) - sys.stdlib_module_names - {"pipeline"}
    versions = ((name, version_of(name)) for name in sorted(candidates))
    return tuple((name, version) for name, version in versions if version)


@functools.cache
def version_of(module: str) -> str:
    """Return the versions of a library and of all that it requires, and a hash of its code.

    The hash tells apart two installs of one version. It is empty for a module that is missing, or
    is one of this package's dependencies.
    """
    own = _with_requirements([_OWN_DISTRIBUTION])
    if _normalised(module) in own or not is_installed(module):
        return ""
    providers = _with_requirements(metadata.packages_distributions().get(module, [module]))
    others = [f"{name} {version}" for name, version in providers.items() if name not in own]
    return ", ".join([*others, f"code {_code_digest(module)}"]) if others or not providers else ""


def _with_requirements(names: Iterable[str]) -> dict[str, str]:
    """Return by name the installed versions of these distributions and of all they require."""
    versions: dict[str, str] = {}
    waiting = sorted(names)
    while waiting:
        name = _normalised(waiting.pop())
        if name not in versions and (found := _installed(name)):
            versions[name], required = found
            waiting += required
    return versions


@functools.cache
def _installed(name: str) -> tuple[str, list[str]] | None:
    """Return a distribution's version, and the names of those that it always requires."""
    for distribution in metadata.distributions(name=name):
        required = [each for each in distribution.requires or () if "extra ==" not in each]
        return distribution.version, [re.split(r"[^\w.-]", each)[0] for each in required]
    return None


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _code_digest(module: str) -> str:
    spec = importlib.util.find_spec(module)
    folders = (spec and spec.submodule_search_locations) or ()
    paths = [path for folder in folders for path in sorted(Path(folder).rglob("*.py"))]
    if spec and spec.origin and spec.origin.endswith(".py"):
        paths.append(Path(spec.origin))
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]
