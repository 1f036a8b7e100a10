"""How the source hangs together."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import unweave

ROOT = Path(unweave.__file__).parent
TREES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in ROOT.rglob("*.py")
}


def imported(module):
    """The files that it imports, within functions and for types too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for alias in node.names:
                options = f"{base}.{alias.name}", f"{base}.{alias.name}.__init__", base
                yield next((name for name in options if name in TREES), f"{base}.__init__")


def test_no_file_imports_one_that_imports_it():
    order = TopologicalSorter({module: set(imported(module)) for module in TREES}).static_order()
    assert set(order) == set(TREES)


def test_no_class_name_has_two_meanings():
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
