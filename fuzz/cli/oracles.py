"""Open the LLVMs that `--llvm` and `--baseline` name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Final

from fuzz.cli.errors import note

if TYPE_CHECKING:
    from fuzz.compare import Builds
    from oracle.llvm import Llvm

_UNKNOWN_FEATURE: Final = re.compile(r"'(.*)' is not a recognized feature")


@contextmanager
def opened(specs: Sequence[str | None] | None, mattr: str | None = None) -> Iterator[list[Llvm]]:
    """Each that is named, once, or else the default. It warns of what one ignores of `--mattr`."""
    from oracle.llvm import open_llvm

    with ExitStack() as stack:
        every = [stack.enter_context(open_llvm(spec)) for spec in dict.fromkeys(specs or [None])]
        llvms = list({llvm.name: llvm for llvm in every}.values())
        for llvm in llvms:
            if mattr and (unknown := _unknown_features(llvm, mattr)):
                note(f"warning: --mattr: {llvm} does not know {', '.join(unknown)}, and ignores it")
        yield llvms


@contextmanager
def opened_with_baseline(
    specs: Sequence[str | None] | None, baseline: str | None, mattr: str | None = None
) -> Iterator[list[Builds]]:
    """As `opened`, each with the baseline if one is named."""
    from fuzz.compare import Builds
    from oracle.llvm import open_llvm

    with opened(specs, mattr) as llvms:
        if baseline is None:
            yield [Builds(llvm) for llvm in llvms]
            return
        with open_llvm(baseline) as old:
            for llvm in llvms:
                if llvm.version == old.version and llvm.build == old.build:
                    note(f"warning: {llvm} and the baseline {old.name} are one and the same build")
            yield [Builds(llvm, old) for llvm in llvms]


def each_llvm(specs: Sequence[str] | None, mattr: str | None = None) -> Iterator[Llvm]:
    """Those that are named, else every release. Each is open until the next is asked for."""
    from oracle.llvm.protocol import RELEASES

    for spec in dict.fromkeys(specs or map(str, RELEASES)):
        with opened([spec], mattr) as llvms:
            yield from llvms


def _unknown_features(llvm: Llvm, features: str) -> list[str]:
    from oracle.llvm.protocol import compile_ir
    from pylower.mir.target import Target

    said = compile_ir(llvm, Target(features=features).llc_args(), b"").stderr
    return list(dict.fromkeys(_UNKNOWN_FEATURE.findall(said)))
