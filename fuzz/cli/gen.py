"""`pylower gen`: write the cases that `pylower fuzz` would run."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.cli.cases import (
    DEFAULT_CASES,
    CorpusOption,
    SeedOption,
    SourceOption,
    chosen_chains,
    chosen_corpus,
    chosen_source,
    chosen_target,
    new_seed,
    shared_out,
)
from fuzz.cli.errors import UsageError, note
from fuzz.cli.options import MattrOption, McpuOption, MtripleOption, PassOption
from fuzz.files import write_file

if TYPE_CHECKING:
    from fuzz.campaign.plan import Chain
    from fuzz.mutate.corpus import Corpus
    from pylower.mir.target import Target


def gen(
    passes: PassOption = None,
    seed: SeedOption = None,
    cases: Annotated[int, typer.Option(min=1, metavar="N", help="How many.")] = DEFAULT_CASES,
    output: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="Default: standard output.")
    ] = "-",
    llvm: Annotated[
        str | None,
        typer.Option(
            "--llvm", metavar="L", help="Write what this LLVM reads. Default: the newest release."
        ),
    ] = None,
    source: SourceOption = None,
    corpus_folder: CorpusOption = None,
    mcpu: McpuOption = None,
    mattr: MattrOption = None,
    mtriple: MtripleOption = None,
) -> None:
    """Write the cases that `fuzz` runs with the same options, in one file."""
    from fuzz.campaign.plan import Plan
    from fuzz.campaign.sources import SOURCES

    target = chosen_target(mcpu, mattr, mtriple)
    asked = chosen_chains(passes, corpus_folder)
    source, release, corpus = _source(source, llvm, corpus_folder, target, asked)
    chains = shared_out(asked, source, corpus)
    if len(chains) > 1:
        raise UsageError("one file holds the input of one pass; give --pass once")
    if seed is None:
        seed = new_seed()
        note(f"seed {seed}")
    plan = Plan(chains, seed, cases=cases, target=target, source=source, corpus=corpus)
    text = SOURCES[source].write([unit.batch for unit in plan.units()], release)
    if output == "-":
        sys.stdout.write(text)
    else:
        write_file(output, text)


def _source(
    source: str | None,
    spec: str | None,
    folder: Path | None,
    target: Target | None,
    asked: list[Chain],
) -> tuple[str, int, Corpus | None]:
    """With the release to write for, and the corpus. Only a corpus of IR always needs an LLVM."""
    from fuzz.generate.settings import NEWEST_RELEASE
    from oracle.llvm import open_llvm

    if spec is None:
        source = chosen_source(source, [], folder, asked)
        if not (folder and source == "ir"):
            return source, NEWEST_RELEASE, chosen_corpus(folder, target, asked, source, None)
    with open_llvm(spec or "embedded") as llvm:
        source = chosen_source(source, [llvm], folder, asked)
        return source, llvm.major, chosen_corpus(folder, target, asked, source, llvm)
