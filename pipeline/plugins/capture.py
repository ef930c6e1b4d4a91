"""Gathers a plug-in's files from disk, without running any of them."""

import ast
import codecs
import importlib.util
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipeline.limits import MAX_PLUGIN_BYTES, MAX_PLUGIN_FILES
from pipeline.names import shortened
from pipeline.plugins.imports import DECLARATION, is_installed, local_names
from pipeline.plugins.sources import PluginError, PluginSource, is_inside


def capture_file(path: Path) -> PluginSource:
    """A Python file, with the helper and data files that its PLUGIN_FILES names."""
    if path.suffix.lower() != ".py":
        raise PluginError(f"the plug-in {shortened(str(path))} must be a Python file, ending .py.")
    module = path.stem.replace(".", "_")
    files = _read([(f"{module}.py", path)])
    declared = _declared(_parse(path.name, files[f"{module}.py"]), path.name)
    found = (file for entry in declared for file in _declared_files(path, entry))
    files = _read([(f"{module}.py", path)], (file for file in found if file[1] != path))
    for name, content in files.items():
        if name.endswith(".py"):
            _refuse_undeclared(_parse(name, content), name, path, files)
    return PluginSource(path.name, module, tuple(sorted(files.items())))


def capture_installed(module: str) -> PluginSource:
    """The module that an entry point names, with every file of its top-level package."""
    top = module.partition(".")[0]
    spec = importlib.util.find_spec(top)
    if spec and spec.submodule_search_locations:
        folders = map(Path, spec.submodule_search_locations)
        files = _read(*(_files_under(folder, top) for folder in folders))
        return PluginSource(module, module, tuple(sorted(files.items())))
    if spec and spec.origin:
        return capture_file(Path(spec.origin))
    raise PluginError(f"the plug-in {module} is registered, but its files are gone. Reinstall it.")


def _read(*listings: Iterable[tuple[str, Path]]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    room = MAX_PLUGIN_BYTES
    for name, path in (file for listing in listings for file in listing if file[0] not in files):
        files[name] = _content(path, room + 1)
        room -= len(files[name])
        if room < 0 or len(files) > MAX_PLUGIN_FILES:
            raise PluginError(
                f"{path} takes the plug-in past the limit of {MAX_PLUGIN_BYTES:,} bytes "
                f"in {MAX_PLUGIN_FILES:,} files."
            )
    return {name: _as_any_editor(name, content) for name, content in files.items()}


def _content(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except (OSError, ValueError) as error:
        reason = str(getattr(error, "strerror", None) or error).lower()
        raise PluginError(f"cannot read the plug-in file {path}: {reason}.") from None


def _as_any_editor(name: str, content: bytes) -> bytes:
    """Python ignores line ends and a byte-order mark, so a Windows checkout has the same key."""
    if not name.endswith(".py"):
        return content
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def _files_under(folder: Path, name: str) -> Iterator[tuple[str, Path]]:
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        is_litter = any(part.startswith(".") or part == "__pycache__" for part in relative.parts)
        if path.is_file() and not is_litter:
            yield (name / relative).as_posix(), path


def _parse(name: str, content: bytes) -> ast.Module:
    try:
        return ast.parse(content, name)
    except SyntaxError as error:
        raise PluginError(f"{name}:{error.lineno or 1} is not valid Python: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise PluginError(f"{name} is not valid Python in UTF-8: {error}.") from None


def _declared(tree: ast.Module, name: str) -> list[str]:
    """The declaration is read, not run, so it must be one plain assignment."""
    uses = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    stores = [use for use in uses if use.id == DECLARATION and isinstance(use.ctx, ast.Store)]
    if not stores:
        return []
    for statement in tree.body:
        if not isinstance(statement, ast.Assign | ast.AnnAssign):
            continue
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        if targets == stores and isinstance(statement.value, ast.List | ast.Tuple):
            paths = [_text(item) for item in statement.value.elts]
            if all(paths):
                return paths
    raise PluginError(
        f"{name}:{stores[-1].lineno} must set {DECLARATION} once, to a plain list of paths, "
        f'such as {DECLARATION} = ["helper.py", "table.csv"].'
    )


def _text(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _declared_files(plugin: Path, entry: str) -> Iterable[tuple[str, Path]]:
    if not is_inside(entry):
        raise PluginError(
            f"{plugin.name} declares {entry!r}, which is not within its folder. "
            "Move it there, and give its path from there."
        )
    name = Path(entry.replace("\\", "/")).as_posix()
    path = plugin.parent / name
    return _files_under(path, name) if path.is_dir() else [(name, path)]


def _refuse_undeclared(tree: ast.Module, name: str, plugin: Path, files: dict[str, bytes]) -> None:
    """A file that is used but not declared would be missing from the key and from the workers."""
    for line, used in _files_used(tree, plugin.parent, local_names(files)):
        if used not in files and used != plugin.name:
            raise PluginError(
                f"{name}:{line} uses {used}, which {plugin.name} does not declare. Add it to "
                f'{DECLARATION} = ["{used}"] there, so that it is part of the key and of the run.'
            )


def _files_used(tree: ast.Module, folder: Path, declared: set[str]) -> Iterator[tuple[int, str]]:
    """Local modules that the code imports, and existing files that it names."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.stmt | ast.expr):
            continue
        for top in {module.partition(".")[0] for module in _imported(node)} - declared:
            if _is_file(folder / f"{top}.py") and not is_installed(top):
                yield node.lineno, f"{top}.py"
            elif top and _is_file(folder / top / "__init__.py") and not is_installed(top):
                yield node.lineno, top
        if "." in (text := _text(node)) and _is_file(folder / text):
            yield node.lineno, Path(text).as_posix()


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [node.module] if node.module else [alias.name for alias in node.names]
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
        return [_text(argument) for argument in node.args[:1]]
    return []


def _is_file(path: Path) -> bool:
    """Any text in the code is tried as a path, and the system may refuse it as one."""
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False
