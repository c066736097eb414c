"""Read a corpus: the user's functions that mutants are made from."""

from __future__ import annotations

import hashlib
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final, NamedTuple

from fuzz.mutate.prepare import prepare
from oracle.stages.preconditions import passes_due, violation
from pylower.mir.documents import read_chunks
from pylower.mir.errors import MirError
from pylower.mir.model import Function, OperandError
from pylower.mir.parser import ModuleReader
from pylower.mir.printer import print_function
from pylower.mir.runline import read_run_lines, read_run_options
from pylower.mir.target import Target
from pylower.passes import PASSES

MOST_INSTRUCTIONS: Final = 500
"""In a parent. A few edits to a longer one would seldom touch what a pass looks at."""
PARENTS_A_BATCH: Final = 12

Report = Callable[[str], None]


class CorpusError(Exception):
    """The corpus cannot be used at all. The message gives the remedy."""


class Parent(NamedTuple):
    name: str
    """Its file within the corpus and its own name, such as `wqm.mir:no_cfg`."""
    function: Function
    takers: frozenset[str]
    """The passes whose input it is."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """Two are equal if they give the same mutants. A campaign's folder keeps only the digest."""

    digest: str
    parents: tuple[Parent, ...] = field(default=(), repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Corpus) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def input_of(self, pass_name: str) -> list[Parent]:
        return [parent for parent in self.parents if pass_name in parent.takers]

    def draw(self, passes: Sequence[str], seed: int, batch_index: int) -> tuple[Parent, ...]:
        """One batch's parents. They share a target, so that they can be spliced and share a run."""
        parents = self.input_of(passes[0])
        random.Random(f"parents {','.join(passes)} {seed} {batch_index}").shuffle(parents)
        alike = [each for each in parents if each.function.target == parents[0].function.target]
        return tuple(alike[:PARENTS_A_BATCH])


def read_corpus(
    folder: Path, target: Target | None, report: Report, passes: Sequence[str] = ()
) -> Corpus:
    """Every .mir file under `folder`. `report` is told of each thing that is left out, and why.

    What `target` states overrides the files' own targets. `passes` are those that were asked for.
    One without a Python version takes the files whose RUN lines name it, or else all.
    """
    if not folder.is_dir():
        raise CorpusError(f"{folder} is not a folder; give --corpus a folder of .mir files")
    parents: list[Parent] = []
    for path in sorted(folder.rglob("*.mir")):
        try:
            parents += list(_read_file(path, path.relative_to(folder).as_posix(), target, report))
        except MirError as error:
            report(f"skipped {error}")
        except OSError as error:
            report(f"skipped {path}: {error.strerror}")
    parents = _taken_by(parents, passes)
    if not parents:
        raise CorpusError(f"no .mir file under {folder} holds input for any of the passes")
    return Corpus(_digest(parents), tuple(parents))


def _taken_by(parents: Sequence[Parent], passes: Sequence[str]) -> list[Parent]:
    named = {name for parent in parents for name in parent.takers}
    others = {name for name in passes or named if name not in PASSES}
    return [
        parent._replace(takers=takers)
        for parent in parents
        if (
            takers := parent.takers
            if parent.takers & PASSES.keys()
            else (parent.takers & others) | (others - named)
        )
    ]


def _read_file(path: Path, name: str, asked: Target | None, report: Report) -> Iterator[Parent]:
    if not path.is_file():
        report(f"skipped {path}: not a regular file")
        return
    reader = ModuleReader(read_chunks(path), str(path))
    run = read_run_options(reader.head, str(path))
    runs = read_run_lines(reader.head, str(path))
    named = [first for each in runs for first in (*each.passes, each.start_before)[:1] if first]
    stated = [name for name in dict.fromkeys(named) if name in PASSES]
    others = frozenset(named).difference(PASSES)
    too_long = 0
    for function in reader.functions(reader.default_target(run)):
        if sum(len(block.instrs) for block in function.blocks) > MOST_INSTRUCTIONS:
            too_long += 1
            continue
        function.target = _overridden(function.target, asked or Target())
        try:
            whole = function.copy()
            prepare(whole, keep_frame=True)
            yield Parent(f"{name}:{function.label}", whole, others)
            takers = _takers(function, stated)
            prepare(function)
        except (CorpusError, OperandError) as error:
            if not others:
                report(f"skipped {function.label} in {path}: {error}")
        else:
            yield Parent(f"{name}:{function.label}", function, takers)
    if too_long:
        report(f"skipped {too_long} in {path} for having over {MOST_INSTRUCTIONS} instructions")


def _overridden(own: Target, asked: Target) -> Target:
    """All get one triple, since that is the one part of a target that a file must agree on."""
    features = ",".join(filter(None, (own.features, asked.features)))
    return replace(asked, cpu=asked.cpu or own.cpu, features=features)


def _takers(function: Function, stated: Sequence[str]) -> frozenset[str]:
    """The Python passes of the RUN lines, or else each one that the function is ready for."""
    due = stated or sorted(passes_due(function))
    reasons = {name: violation(function, name) for name in due}
    if takers := frozenset(name for name, reason in reasons.items() if reason is None):
        return takers
    raise CorpusError(next(iter(reasons.values()), "it is from a stage that no pass takes"))


def _digest(parents: Sequence[Parent]) -> str:
    """Of the parents and not of their files, so that moving the folder changes nothing."""
    digest = hashlib.sha256()
    for name, fn, takers in parents:
        facts = (name, sorted(takers), fn.target, fn.calling_convention, dict(fn.attributes))
        digest.update(f"{facts}\n{print_function(fn)}".encode())
    return digest.hexdigest()[:16]
