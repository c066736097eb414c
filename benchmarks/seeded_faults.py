"""How many faults seeded into pylower/passes do generated cases catch, and how soon?

    pip install '.[benchmarks]'
    python benchmarks/seeded_faults.py --faults 150
    python benchmarks/seeded_faults.py --faults 150 --only 7 31 --pool 5000 --tries 5000

The faults are a seeded sample of the places that cosmic-ray's operators can mutate. Each is loaded
in memory; no file is changed. A pool of cases is generated once. A fault meets only the cases that
run its line, and is judged as in a campaign wherever it changes the output. It ends as one of:

    miscompile, verifier, crash, timeout   caught, on a case that the sound pass gets right
    refused     it makes the pass turn a valid case down, which a campaign counts as invalid-input
    unlike      every output is judged right, but some stop printing like the sound pass's
    flags       outputs change only in numbering, kill and dead flags, or PHI order
    departures  no output changes, only which bugs of LLVM the pass names
    silent      nothing changes
    unreached   no case runs the line
"""

from __future__ import annotations

import argparse
import ast
import difflib
import gc
import importlib
import random
import signal
import statistics
import sys
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from typing import NamedTuple

from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.operators.provider import OperatorProvider
from reach import PASSES_FOLDER, tracing

from fuzz.compare import Side, judge_outcomes
from fuzz.generate import cases
from oracle.llvm import Llvm, open_llvm
from oracle.llvm.batch import Outcome
from oracle.verdict import Verdict
from pylower.mir.canonical import prints_alike
from pylower.mir.model import Function
from pylower.mir.printer import print_function
from pylower.passes import PASSES, run_passes
from pylower.passes.departures import recording

BATCH = 10
"""Far smaller than a campaign's batches, so that a small pool has many sets of switches."""
PLUMBING = ("__init__.py", "options.py", "departures.py")
"""The files of pylower/passes that belong to no pass."""
CAUGHT = ("miscompile", "verifier", "crash", "timeout")
SURVIVED = ("refused", "unlike", "flags", "departures", "silent", "unreached")


@dataclass(frozen=True)
class Fault:
    path: Path
    line: int
    source: str
    """The whole mutated file."""

    def __str__(self) -> str:
        changes = difflib.unified_diff(
            self.path.read_text().splitlines(), self.source.splitlines(), n=0
        )
        shown = [f"      {row[0]} {row[1:].strip()}" for row in list(changes)[3:]]
        return "\n".join([f"{self.path.relative_to(PASSES_FOLDER)}:{self.line}", *shown])


class Output(NamedTuple):
    text: str | None
    """None where the pass raised or hung."""
    departures: set[str]


class Entry(NamedTuple):
    number: int
    pass_name: str
    function: Function
    sound: Output


class Fate(NamedTuple):
    kind: str
    case: int = 0
    """For a fault that was caught, how many cases of the pass that took."""


def sample_faults(count: int, seed: int) -> Iterator[Fault]:
    """Places are drawn first, so that one with many replacements weighs no more than another."""
    provider = OperatorProvider()
    operators = [provider[name]() for name in provider if not provider[name].arguments()]
    paths = set(PASSES_FOLDER.rglob("*.py")) - {PASSES_FOLDER / name for name in PLUMBING}
    nodes = {path: list(ast_nodes(get_ast(path.read_text()))) for path in sorted(paths)}
    places = [(path, index) for path in nodes for index in range(len(nodes[path]))]
    rng = random.Random(seed)
    rng.shuffle(places)
    for path, index in places:
        node = nodes[path][index]
        choices = [
            (operator, offset, start[0])
            for operator in operators
            for offset, (start, _) in enumerate(operator.mutation_positions(node))
        ]
        if not choices or is_declaration(node):
            continue
        operator, offset, line = rng.choice(choices)
        earlier = sum(1 for n in nodes[path][:index] for _ in operator.mutation_positions(n))
        yield Fault(path, line, mutate_code(path.read_text(), operator, earlier + offset))
        if not (count := count - 1):
            return


def is_declaration(node) -> bool:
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

    class Loader(SourceFileLoader):
        def get_code(self, _name):
            return compile(fault.source, self.path, "exec")

    class Finder:
        @staticmethod
        def find_spec(name, path, _target=None):
            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin == str(fault.path):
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


def output_of(function: Function, pass_name: str) -> Output:
    def expire(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, expire)
    with recording() as departures:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, 1)
            return Output(print_function(run_passes(function, [pass_name])), departures)
        except Exception:
            return Output(None, departures)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class Pool:
    def __init__(self, size: int, seed: int, pass_names: Sequence[str]) -> None:
        self._by_line: defaultdict[tuple[str, int], list[Entry]] = defaultdict(list)
        self._by_folder: defaultdict[Path, list[Entry]] = defaultdict(list)
        for index in range(size // BATCH):
            for name in pass_names:
                for number, case in enumerate(cases([name], seed, index, BATCH), index * BATCH + 1):
                    self._add(number, name, case.function)

    def _add(self, number: int, pass_name: str, function: Function) -> None:
        with tracing() as arcs:
            entry = Entry(number, pass_name, function, output_of(function, pass_name))
        for place in {(file, line) for file, _, line in arcs}:
            self._by_line[place].append(entry)
        for folder in {Path(file).parent for file in {arc[0] for arc in arcs}}:
            self._by_folder[folder].append(entry)

    def reaching(self, fault: Fault) -> list[Entry]:
        """Code that runs on import, or is cached, bears on every case of its pass."""
        around = [
            node
            for node in ast.walk(ast.parse(fault.path.read_text()))
            if isinstance(node, ast.stmt) and node.lineno <= fault.line <= node.end_lineno
        ]
        bodies = [n for n in around if isinstance(n, ast.FunctionDef) and n is not around[-1]]
        if not bodies or any("cache" in ast.unparse(d) for d in bodies[0].decorator_list):
            return self._by_folder[fault.path.parent]
        file = str(fault.path)
        return self._by_line[file, fault.line] or self._by_line[file, around[-1].lineno]


def verdicts_of(entries: Sequence[Entry], llvm: Llvm) -> list[Verdict]:
    """What a campaign says of the passes as they now are."""
    verdicts = {}
    for name in {entry.pass_name for entry in entries}:
        functions = [entry.function for entry in entries if entry.pass_name == name]
        valid = [Outcome(Verdict.OK)] * len(functions)
        judged = judge_outcomes(
            functions, valid, [name], llvm, thorough=False, sides=[Side.PYLOWER]
        )
        verdicts |= {each.function: each.pylower.verdict for each in judged}
    return [verdicts[entry.function] for entry in entries]


def changed_cases(entries: Sequence[Entry], signs: set[str]) -> Iterator[list[Entry]]:
    """Those whose output changes, in ever larger lots. `signs` gets the kinds of change."""
    lot: list[Entry] = []
    room = 2
    for entry in entries:
        text, departures = output_of(entry.function, entry.pass_name)
        signs.add("silent" if departures == entry.sound.departures else "departures")
        if text == entry.sound.text:
            continue
        lot.append(entry)
        if text and entry.sound.text:
            signs.add("flags" if prints_alike(text, entry.sound.text) else "unlike")
        if len(lot) == room or text is None:
            yield lot
            lot, room = [], 4 * room
    yield lot


def try_fault(fault: Fault, entries: Sequence[Entry], llvm: Llvm) -> Fate:
    signs = {"unreached"}
    catch = None
    try:
        with seeded(fault):
            for lot in changed_cases(entries, signs):
                judged = list(zip(lot, verdicts_of(lot, llvm), strict=True))
                if any(verdict is Verdict.INVALID_INPUT for _, verdict in judged):
                    signs.add("refused")
                if catch := next((pair for pair in judged if pair[1].is_wrong), None):
                    break
    except Exception as error:
        if not raised_in_passes(error):
            raise
        return Fate("crash", 1)
    if catch is None:
        return Fate(next(kind for kind in SURVIVED if kind in signs))
    entry, verdict = catch
    if verdicts_of([entry], llvm)[0].is_wrong:
        print(f"the sound {entry.pass_name} is wrong on {entry.function.name}", file=sys.stderr)
        return try_fault(fault, [other for other in entries if other is not entry], llvm)
    return Fate(str(verdict), entry.number)


def raised_in_passes(error: Exception) -> bool:
    """Whether importing the faulty pass failed, and not this script."""
    frames = traceback.extract_tb(error.__traceback__)
    return any(Path(frame.filename).is_relative_to(PASSES_FOLDER) for frame in frames)


def summarize(fates: Sequence[Fate]) -> None:
    counts = Counter(fate.kind for fate in fates)
    caught = sorted(fate.case for fate in fates if fate.kind in CAUGHT)
    print(f"{len(fates)} faults: " + ", ".join(f"{counts[k]} {k}" for k in CAUGHT + SURVIVED))
    if caught:
        print(
            f"{len(caught)} caught, after a median of {statistics.median(caught):g} cases of their"
            f" pass; 90% within {caught[len(caught) * 9 // 10]}, all within {caught[-1]}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=150)
    parser.add_argument("--only", type=int, nargs="+", help="numbers from an earlier run")
    parser.add_argument("--pass", dest="passes", nargs="+", default=list(PASSES))
    parser.add_argument("--pool", type=int, default=1000, help="cases for each pass")
    parser.add_argument("--tries", type=int, default=300, help="most cases for one fault")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--llvm", help="whose verifier reads the outputs")
    args = parser.parse_args()
    faults = dict(enumerate(sample_faults(args.faults, args.seed), 1))
    gc.disable()  # The pool is large and has no cycles.
    pool = Pool(args.pool, args.seed, args.passes)
    gc.freeze()
    gc.enable()
    fates = []
    with open_llvm(args.llvm) as llvm:
        for number in args.only or faults:
            fault, start = faults[number], time.process_time()
            entries = pool.reaching(fault)
            fates.append(fate := try_fault(fault, entries[: args.tries], llvm))
            reach = f"case {fate.case}" if fate.case else f"{len(entries)} reach it"
            seconds = time.process_time() - start
            print(f"{number:4} {fate.kind:10} {reach:14} {seconds:4.1f} s  {fault}", flush=True)
    summarize(fates)


if __name__ == "__main__":
    main()
