import ast
from pathlib import Path

import pipeline

LAYERS = [
    {"__main__"},
    {"cli"},
    {"__init__"},
    {"api"},
    {"report"},
    {"engine"},
    {"store"},
    {"config"},
    {"plugins"},
    {"games"},
    {"shuffles"},
    {"components"},
    {"exact", "stats"},
    {"kernels"},
    {"cache", "extras", "limits", "names"},
    {"errors", "memory", "text", "version"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                root, *rest = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if root == "pipeline":
                    yield rest[0] if rest and rest[0] in DEPTH else "__init__"


def test_imports_run_one_way():
    package = Path(pipeline.__file__).parent
    wrong = [
        f"{path.relative_to(package)} imports {other}"
        for path in package.rglob("*.py")
        for own in [path.relative_to(package).with_suffix("").parts[0]]
        for other in imported_parts(path)
        if other != own and DEPTH[other] <= DEPTH[own]
    ]
    assert wrong == []
