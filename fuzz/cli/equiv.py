"""`pylower equiv`: judge any rewrite of a .mir file. It needs no LLVM."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.cli.errors import UsageError
from fuzz.cli.options import (
    FunctionsOption,
    JsonOption,
    MattrOption,
    McpuOption,
    MtripleOption,
    PassOption,
    ProveOption,
    VerboseOption,
)
from oracle.verdict import Judgement, Verdict

if TYPE_CHECKING:
    from fuzz.cli.source import Source
    from pylower.mir.documents import Document
    from pylower.mir.model import Function


def equiv(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="The input, a .mir file.")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="The rewrite, or - for stdin.")],
    passes: PassOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
    functions: FunctionsOption = None,
    prove: ProveOption = False,
    as_json: JsonOption = False,
    verbose: VerboseOption = False,
) -> None:
    """Judge whether AFTER does what BEFORE does, with functions paired by name.

    The pass and the target default from the first RUN line of BEFORE. A function that only one
    file has is inconclusive.
    """
    from fuzz.cli.results import Results
    from fuzz.cli.runs import Overrides
    from fuzz.cli.source import Source, command_line, require_functions
    from oracle.judge import Reference

    if before == after == "-":
        raise UsageError("only one of BEFORE and AFTER can be standard input")
    old = Source(before, Overrides(passes, mcpu, mattr, mtriple, functions=functions))
    new = Source(after, Overrides(mtriple=old.target.triple), use_run_line=False)
    old.require_a_function()
    new.require_a_function()
    chain = old.stated_passes()
    results = Results(as_json, verbose, prove)
    labels = []
    for label, fn, rewrite in _pairs(old, new):
        labels.append(label)
        if fn is None or rewrite is None:
            detail = f"{(new if fn else old).path} has no such function"
            judgement, replay = Judgement(Verdict.INCONCLUSIVE, detail), ""
        else:
            judgement = Reference(fn, chain, prove=prove, waves=old.waves).judge(rewrite)
            replay = command_line("equiv", [old.path, new.path], old.replay_options(fn, chain))
        results.add(label, judgement, replay)
    require_functions(functions, labels)
    raise typer.Exit(results.finish())


def _pairs(old: Source, new: Source) -> Iterator[tuple[str, Function | None, Function | None]]:
    """Each function with its rewrite, or None. Anonymous functions are paired by position."""
    from pylower.mir.parser import parse_document

    wanted = old.overrides.functions
    rewrites = (
        (name, document)
        for name, document, signature in new.reader().entries()
        if not wanted or (name or f"@{signature.ir_name}") in wanted
    )
    passed_over: defaultdict[str, deque[Document]] = defaultdict(deque)
    for fn in old.functions():
        while not passed_over[fn.name] and (entry := next(rewrites, None)):
            passed_over[entry[0]].append(entry[1])
        found = passed_over[fn.name]
        yield fn.label, fn, parse_document(found.popleft(), fn, new.path) if found else None
    left = [name for name, documents in passed_over.items() for _ in documents]
    for name in [*left, *(name for name, _ in rewrites)]:
        yield name or "(anonymous)", None, None
