"""The options that decide which cases are made, which `fuzz` and `gen` share."""

from __future__ import annotations

import random
from collections.abc import Sequence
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
        "--corpus", metavar="DIR", help="Mutate and splice the .mir files under DIR instead."
    ),
]


def chosen_chains(values: Sequence[str] | None, corpus_folder: Path | None) -> list[Chain]:
    """A corpus of MIR may feed any machine pass; there are generators only for the Python ones."""
    has_mir = corpus_folder and any(corpus_folder.rglob("*.mir"))
    return [(pass_list(text) if has_mir else ()) or parse_passes(text) for text in values or ()]


def chosen_target(mcpu: str | None, mattr: str | None, mtriple: str | None) -> Target | None:
    return override_target(None, mcpu, mattr, mtriple) if mcpu or mattr or mtriple else None


def chosen_source(asked: str | None, llvms: Sequence[Llvm], corpus_folder: Path | None) -> str:
    from fuzz.campaign.sources import SOURCES
    from oracle.llvm.batch import require_mir

    usual = "mir" if all(llvm.reads_mir for llvm in llvms) else "ir"
    source = asked or ("corpus" if corpus_folder else usual)
    if source not in SOURCES:
        raise UsageError(f"no cases come from '{source}'; give --from mir or ir, or --corpus DIR")
    if (source == "corpus") != (corpus_folder is not None):
        raise UsageError("give either --from mir or ir, or --corpus DIR")
    if source != "ir":
        for llvm in llvms:
            require_mir(llvm)
    return source


def chosen_corpus(
    folder: Path | None, target: Target | None, asked: Sequence[Chain]
) -> Corpus | None:
    from fuzz.mutate.corpus import read_corpus

    return read_corpus(folder, target, note, [chain[0] for chain in asked]) if folder else None


def shared_out(
    asked: Sequence[Chain], source: str, corpus: Corpus | None, llvms: Sequence[Llvm] = ()
) -> tuple[Chain, ...]:
    from fuzz.campaign.sources import SOURCES
    from pylower.passes import PASSES

    fed = [name for name in PASSES if corpus is None or corpus.input_of(name)]
    others = (
        sorted({name for each in corpus.parents for name in each.takers} - {*PASSES})
        if corpus
        else []
    )
    for llvm in llvms:
        require_passes(llvm, [name for chain in asked for name in chain])
    fed += [name for name in others if asked or _all_have(llvms, name)]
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
