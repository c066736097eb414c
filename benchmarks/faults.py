"""Faults in pylower/passes: a seeded sample of cosmic-ray's mutations, loaded in memory only."""

from __future__ import annotations

import ast
import difflib
import hashlib
import importlib
import random
import sys
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import PathFinder, SourceFileLoader
from itertools import islice
from pathlib import Path

from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.operators.operator import Operator
from cosmic_ray.operators.provider import OperatorProvider

import pylower.passes
from pylower.passes import PASSES

PASSES_FOLDER = Path(pylower.passes.__file__).parent
PLUMBING = ("__init__.py", "options.py", "workarounds.py")
"""The files of pylower/passes that belong to no pass."""


@dataclass(frozen=True)
class Fault:
    name: str
    """It stays the same until the fault's line, or the name of its function, is edited."""
    path: Path
    line: int
    operator: Operator
    occurrence: int

    @cached_property
    def source(self) -> str:
        """The whole mutated file."""
        return mutate_code(self.path.read_text(), self.operator, self.occurrence)

    def __str__(self) -> str:
        changes = difflib.unified_diff(
            self.path.read_text().splitlines(), self.source.splitlines(), n=0
        )
        shown = [f"      {row[0]} {row[1:].strip()}" for row in list(changes)[3:]]
        return "\n".join([f"{self.path.relative_to(PASSES_FOLDER)}:{self.line}", *shown])

    def bears_on(self, pass_name: str) -> bool:
        home = Path(sys.modules[PASSES[pass_name].__module__].__file__)
        return self.path == home or self.path.parent in (home.parent, PASSES_FOLDER)


def sample_faults(count: int, seed: int) -> list[Fault]:
    return list(islice(_shuffled_faults(seed), count))


def _shuffled_faults(seed: int) -> Iterator[Fault]:
    """Places are drawn first, so that one with many replacements weighs no more than another.

    Their order comes from their own text, so an edit elsewhere leaves the sample as it is.
    """
    provider = OperatorProvider()
    operators = [provider[name]() for name in sorted(provider) if not provider[name].arguments()]
    paths = set(PASSES_FOLDER.rglob("*.py")) - {PASSES_FOLDER / name for name in PLUMBING}
    nodes = {path: list(ast_nodes(get_ast(path.read_text()))) for path in paths}
    places = sorted(
        (hashlib.sha256(f"{seed} {key}".encode()).hexdigest(), path, index)
        for path in paths
        for index, key in enumerate(_keys(path, nodes[path]))
    )
    for digest, path, index in places:
        node = nodes[path][index]
        choices = [
            (operator, offset, start[0])
            for operator in operators
            for offset, (start, _) in enumerate(operator.mutation_positions(node))
        ]
        if choices and not _is_declaration(node):
            operator, offset, line = random.Random(digest).choice(choices)
            earlier = sum(1 for n in nodes[path][:index] for _ in operator.mutation_positions(n))
            yield Fault(digest[-5:], path, line, operator, earlier + offset)


def _keys(path: Path, nodes: list) -> Iterator[str]:
    """A text for each node that tells it from all others, without its line number."""
    file, lines = path.relative_to(PASSES_FOLDER), ["", *path.read_text().splitlines(), ""]
    seen: Counter[str] = Counter()
    for node in nodes:
        function = node.search_ancestor("funcdef")
        key = f"{file} {function.name.value if function else ''} {lines[node.start_pos[0]].strip()}"
        seen[key] += 1
        yield f"{key} {seen[key]}"


def _is_declaration(node) -> bool:
    """Whether it is part of an annotation or a decorator, and so none of a pass's logic."""
    while node.parent:
        before = node.get_previous_sibling()
        annotates = node.parent.type in ("annassign", "tfpdef") and before == ":"
        if annotates or before == "->" or node.type == "decorator":
            return True
        node = node.parent
    return False


@contextmanager
def seeded(fault: Fault) -> Iterator[None]:
    """Make `PASSES` run the faulty code."""
    quietly = warnings.catch_warnings(action="ignore", category=SyntaxWarning)  # `is` a literal
    with quietly, _loaded({fault.path: fault.source}):
        yield


@contextmanager
def watching(faults: Collection[Fault]) -> Iterator[set[int]]:
    """Make `PASSES` run sound code that adds a fault's index to the set on reaching its statement.

    The set starts with the faults that bear on every case: those run on import, or cached.
    """
    trees = {fault.path: ast.parse(fault.path.read_text()) for fault in faults}
    reached: set[int] = set()
    marks: dict[ast.AST, list[ast.stmt]] = {}
    for index, fault in enumerate(faults):
        *outer, statement = (
            node
            for node in ast.walk(trees[fault.path])
            if isinstance(node, ast.stmt) and node.lineno <= fault.line <= node.end_lineno
        )
        functions = [node for node in outer if isinstance(node, ast.FunctionDef)]
        if not functions or "cache" in map(ast.unparse, functions[0].decorator_list):
            reached.add(index)
        else:
            marks.setdefault(statement, []).extend(ast.parse(f"_reached.add({index})").body)

    class Marker(ast.NodeTransformer):
        def visit(self, node):
            self.generic_visit(node)
            return [*marks[node], node] if node in marks else node

    with _loaded({path: Marker().visit(tree) for path, tree in trees.items()}, _reached=reached):
        yield reached


@contextmanager
def _loaded(sources: Mapping[Path, str | ast.Module], **names: object) -> Iterator[None]:
    """Import the passes afresh, with these sources in place of files, and these globals in them."""

    class Loader(SourceFileLoader):
        def exec_module(self, module):
            vars(module).update(names)
            exec(compile(sources[Path(self.path)], self.path, "exec"), vars(module))

    class Finder:
        @staticmethod
        def find_spec(name, path, _target=None):
            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin and Path(spec.origin) in sources:
                spec.loader = Loader(name, spec.origin)
            return spec

    kept = {f"pylower.passes.{Path(name).stem}" for name in PLUMBING}
    modules = {n: m for n, m in sys.modules.items() if n.startswith("pylower.passes")}
    sound = PASSES.copy()
    for name in modules.keys() - kept:
        del sys.modules[name]
    sys.meta_path.insert(0, Finder)
    try:
        PASSES.update(importlib.import_module("pylower.passes").PASSES)
        yield
    finally:
        sys.meta_path.remove(Finder)
        sys.modules.update(modules)
        PASSES.update(sound)
