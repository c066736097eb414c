"""The options that decide which cases are made, which `fuzz` and `gen` share."""

from __future__ import annotations

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from fuzz.cli.errors import UsageError, note
from fuzz.cli.options import override_target, parse_passes, require_passes
from pylower.mir.runline import pass_list

if TYPE_CHECKING:
    from fuzz.campaign.plan import Chain
    from fuzz.mutate.corpus import Corpus
    from oracle.llvm import Llvm
    from pylower.ir.model import Module
    from pylower.mir.runline import RunOptions
    from pylower.mir.target import Target

DEFAULT_CASES: Final = 1000

SeedOption = Annotated[
    int | None, typer.Option("--seed", metavar="S", help="Default: a new one, which is printed.")
]
SourceOption = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="mir|ir",
        help="Generate each pass's MIR, or IR for LLVM's pipeline. Default: mir, ir for embedded.",
    ),
]
CorpusOption = Annotated[
    Path | None,
    typer.Option(
        "--corpus",
        metavar="DIR",
        help="Mutate the MIR under DIR instead, or its IR with --from ir or if it has no MIR.",
    ),
]


def chosen_chains(values: Sequence[str] | None, corpus_folder: Path | None) -> list[Chain]:
    """A corpus of MIR may feed any machine pass; there are generators only for the Python ones."""
    from fuzz.campaign.plan import WHOLE

    has_mir = corpus_folder and any(corpus_folder.rglob("*.mir"))
    chains = []
    for text in values or ():
        names = tuple(name for name in pass_list(text) if name not in WHOLE)
        has_whole = names != pass_list(text)
        if names or not has_whole:
            chains.append((names if has_mir else ()) or _generated(",".join(names) or text))
        chains += [WHOLE] * has_whole
    return chains


def _generated(text: str) -> Chain:
    try:
        return parse_passes(text)
    except UsageError as error:
        others = "For any other pass, give --pass pipeline, or --corpus with MIR that is its input"
        raise UsageError(f"{error}. {others}") from None


def chosen_target(mcpu: str | None, mattr: str | None, mtriple: str | None) -> Target | None:
    return override_target(None, mcpu, mattr, mtriple) if mcpu or mattr or mtriple else None


def chosen_source(
    asked: str | None, llvms: Sequence[Llvm], corpus_folder: Path | None, chains: Sequence[Chain]
) -> str:
    from fuzz.campaign.plan import WHOLE
    from fuzz.campaign.sources import SOURCES
    from oracle.llvm.batch import require_mir

    usual = "mir" if all(llvm.reads_mir for llvm in llvms) else "ir"
    if corpus_folder:
        usual = "corpus" if any(corpus_folder.rglob("*.mir")) else "ir"
    if WHOLE in chains and (corpus_folder or set(chains) == {WHOLE}):
        usual = "ir"
    source = asked or usual
    if WHOLE in chains and asked not in (None, "ir"):
        raise UsageError("the pipeline starts from IR; give --from ir, or another --pass")
    if source not in SOURCES:
        raise UsageError(f"no cases come from '{source}'; give --from mir or ir, or --corpus DIR")
    if source != "ir" and (source == "corpus") != (corpus_folder is not None):
        raise UsageError("give either --from mir or --corpus DIR")
    if source != "ir":
        for llvm in llvms:
            require_mir(llvm)
    return source


def chosen_corpus(
    folder: Path | None,
    target: Target | None,
    asked: Sequence[Chain],
    source: str,
    llvm: Llvm | None,
) -> Corpus | None:
    """`llvm` reads IR, and its mutants are in that release's dialect."""
    from fuzz.mutate.corpus import read_corpus
    from fuzz.mutate.ir.corpus import read_ir_corpus

    if folder and source == "ir" and llvm:
        return read_ir_corpus(folder, partial(_read_ir, llvm), note)
    return read_corpus(folder, target, note, [chain[0] for chain in asked]) if folder else None


def _read_ir(llvm: Llvm, path: Path) -> tuple[Module, RunOptions]:
    """Of its RUN line, only the target and the selector count."""
    from fuzz.compare.ir_source import contents, read_ir
    from pylower.mir.runline import RunOptions, read_run_options

    run = read_run_options(contents(path).decode(errors="replace"), str(path))
    selector = ("-global-isel",) * bool(run.switch("global-isel"))
    source = read_ir(
        path, llvm, RunOptions(run.target, extra=selector, triple_given=run.triple_given)
    )
    return source.module, source.options


def shared_out(
    asked: Sequence[Chain],
    source: str,
    corpus: Corpus | None,
    llvms: Sequence[Llvm] = (),
    *,
    with_pipeline: bool = True,
) -> tuple[Chain, ...]:
    """Where none is asked for, each pass that has input, and `with_pipeline` that too."""
    from fuzz.campaign.plan import WHOLE
    from fuzz.campaign.sources import SOURCES
    from pylower.passes import PASSES

    fed = [name for name in PASSES if source != "corpus" or (corpus and corpus.input_of(name))]
    others = (
        sorted({name for each in corpus.parents for name in each.takers} - {*PASSES})
        if corpus
        else []
    )
    for llvm in llvms:
        require_passes(llvm, [name for chain in asked if chain != WHOLE for name in chain])
    fed += [name for name in others if asked or _all_have(llvms, name)]
    fed += WHOLE * (source != "corpus" and (with_pipeline or bool(asked)))
    for first, *_ in asked:
        if first not in fed:
            raise UsageError(f"the corpus holds no input for {first}, only for {', '.join(fed)}")
    return SOURCES[source].share_out(asked or [(name,) for name in fed])


def _all_have(llvms: Sequence[Llvm], name: str) -> bool:
    from oracle.llvm.protocol import UnsupportedError

    try:
        for llvm in llvms:
            require_passes(llvm, [name])
    except UnsupportedError as error:
        note(f"skipped: {error}")
        return False
    return True


def new_seed() -> int:
    return random.randrange(10**9)
