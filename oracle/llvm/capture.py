"""Capture the MIR before and after passes in LLVM's real pipeline.

LLVM prints readable MIR only where it stops, so each point costs a run from the start. All the
points of a function come from one and the same module text: its code can depend on its company.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from oracle.llvm.failures import Failure, read_failure
from oracle.llvm.irtext import IrModule
from oracle.llvm.isolate import Aborted, isolate
from oracle.llvm.protocol import Llvm, Run, run_with_retry
from pylower.mir.documents import split_text

CHUNK_FUNCTIONS: Final = 128
"""How many functions are captured, and so held in memory, at a time."""
_CHUNK_CHARS: Final = 1 << 20
_BASE_SECONDS: Final = 20
_CHARS_A_SECOND: Final = 5000


class Point(NamedTuple):
    when: str
    """`before` or `after`."""
    pass_name: str


@dataclass
class Capture:
    """One function's way through the pipeline."""

    name: str
    documents: dict[Point, str] = field(default_factory=dict)
    """Its MIR at each point that it reached."""
    ir: str = ""
    """The IR section that the documents refer to."""
    failure: Failure | None = None
    """What kept it from the next point."""

    @property
    def dropped(self) -> bool:
        """Whether LLVM makes no code for it, as when it needs a feature that the CPU lacks."""
        return not self.documents and self.failure is None


class _AbortError(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


def capture(
    llvm: Llvm, module: IrModule, names: Sequence[str], points: Sequence[Point], args: Sequence[str]
) -> Iterator[list[Capture]]:
    """Capture the named functions, a chunk at a time. `points` are in the pipeline's order."""
    pipeline = _Pipeline(llvm, module, points, args)
    if len(list(_chunks(module, module.defined))) == 1:  # Then it is compiled whole, as it is.
        yield [found for found in pipeline.capture(list(module.defined)) if found.name in names]
    else:
        yield from map(pipeline.capture, _chunks(module, names))


def _chunks(module: IrModule, names: Iterable[str]) -> Iterator[list[str]]:
    chunk: list[str] = []
    size = 0
    for name in names:
        if len(chunk) == CHUNK_FUNCTIONS or size > _CHUNK_CHARS:
            yield chunk
            chunk, size = [], 0
        chunk.append(name)
        size += len(module.source(name))
    if chunk:
        yield chunk


class _Pipeline:
    def __init__(
        self, llvm: Llvm, module: IrModule, points: Sequence[Point], args: Sequence[str]
    ) -> None:
        self._llvm = llvm
        self._module = module
        self._points = points
        self._args = args
        self._at_fault: set[str] = set()
        """Functions that abort LLVM. Their callers get a declaration in their place."""
        self._got_through = ("", "")
        """The last module that got through, and its MIR at the last point."""

    def capture(self, names: Sequence[str]) -> list[Capture]:
        """Find the functions at fault by verified runs to the last point, then capture the rest."""
        verified = isolate(range(len(names)), lambda group: self._attempt(names, group, False))
        sound = [n for n, result in sorted(verified.items()) if isinstance(result, Capture)]
        results = isolate(sound, lambda group: self._attempt(names, group, True))
        return [
            found if isinstance(found := results.get(number), Capture) else self._follow(name)
            for number, name in enumerate(names)
        ]

    def _attempt(
        self, names: Sequence[str], group: Sequence[int], every_point: bool
    ) -> Mapping[int, Capture] | Aborted:
        numbers = {names[number]: number for number in group}
        captures = [Capture(name) for name in numbers]
        try:
            source = self._sound_module(list(numbers), verify=not every_point)
            if every_point:
                for point in self._points[:-1]:
                    _record(captures, point, self._compile(source, point, verify=False))
                _record(captures, self._points[-1], self._got_through[1])
        except _AbortError as abort:
            return Aborted(abort.failure, numbers.get(abort.failure.function or ""))
        return dict(zip(group, captures, strict=True))

    def _sound_module(self, names: Sequence[str], verify: bool) -> str:
        """A module of these functions that gets to the last point."""
        while True:
            callees = self._callees(names)
            source = self._module.only(set(names), callees)
            try:
                if source != self._got_through[0]:
                    self._got_through = source, self._compile(source, self._points[-1], verify)
            except _AbortError as abort:
                if abort.failure.function:
                    self._at_fault.add(abort.failure.function)
                if abort.failure.function not in callees:
                    raise
            else:
                return source

    def _follow(self, name: str) -> Capture:
        """Take one function as far as it gets, without its callees if they may be at fault."""
        callees = self._callees([name])
        found = self._step_through(name, callees)
        if callees and found.failure and found.failure.function != name:
            return self._step_through(name, set())
        return found

    def _step_through(self, name: str, callees: set[str]) -> Capture:
        found = Capture(name)
        source = self._module.only({name}, callees)
        try:
            for point in self._points:
                _record([found], point, self._compile(source, point, verify=True))
                if found.dropped:
                    break
        except _AbortError as abort:
            found.failure = abort.failure
        return found

    def _callees(self, names: Sequence[str]) -> set[str]:
        """What they call, directly or not: LLVM may inline it, or use what it knows of it."""
        reached, pending = set(names), list(names)
        while pending:
            new = self._module.callees(pending.pop()) - reached - self._at_fault
            reached |= new
            pending += new
        return reached.difference(names)

    def _compile(self, source: str, point: Point, verify: bool) -> str:
        args = [*self._args, f"-stop-{point.when}={point.pass_name}"]
        run = compile_ir(self._llvm, args + ["-verify-machineinstrs"] * verify, source.encode())
        if run.status != 0:
            raise _AbortError(read_failure(run))
        return run.stdout


def compile_ir(llvm: Llvm, args: Sequence[str], source: bytes) -> Run:
    seconds = _BASE_SECONDS + len(source) / _CHARS_A_SECOND
    return run_with_retry(llvm, [*args, "-o", "-"], source, seconds)


def _record(captures: Sequence[Capture], point: Point, output: str) -> None:
    ir, documents = split_text(output)
    by_name = {document.name: document for document in documents}
    for found in captures:
        if document := by_name.get(found.name):
            found.documents[point] = document.framed()
            found.ir = ir or ""
