"""Compile IR with each build's real pipeline, and judge every function of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

from fuzz.compare.candidates import Builds
from fuzz.compare.compiled import Compiled
from fuzz.compare.final import PIPELINE
from fuzz.compare.ir_source import IrError, IrSource, read_ir
from fuzz.compare.stages import Checked, NotRun, Pair, StageJudge
from oracle.llvm import Llvm
from oracle.llvm.capture import Capture, Compilation, capture
from oracle.llvm.failures import Failure
from oracle.llvm.protocol import UnsupportedError
from oracle.verdict import Verdict
from pylower.mir.runline import RunOptions
from pylower.passes import PASSES


class Dropped(NamedTuple):
    """A function that LLVM makes no code of for this target."""

    name: str


def passes_in(opt_level: int, extra_args: Sequence[str] = ()) -> list[str]:
    """Which of the Python passes LLVM's pipeline has with these options, in order."""
    absent = {
        "si-optimize-exec-masking": opt_level == 0,
        "si-i1-copies": RunOptions(extra=tuple(extra_args)).switch("global-isel"),
    }
    return [name for name in PASSES if not absent.get(name)]


def check_ir(
    source: IrSource,
    builds: Builds,
    passes: Sequence[str] = (),
    functions: Sequence[str] = (),
    *,
    thorough: bool = True,
    prove: bool = False,
) -> Iterator[Checked | NotRun | Dropped]:
    """Judge each function at each of `passes`, which may be `PIPELINE` or any machine pass.

    The default is the Python passes and `PIPELINE`, on all functions. The baseline compiles the IR
    itself, so each of its passes is judged against its own input.
    """
    (llvm, baseline), options, names = builds, source.options, source.select(functions)
    present = passes_in(options.opt_level, options.extra)
    chosen = [name for name in present if name in passes or not passes]
    chosen += [name for name in dict.fromkeys(passes or [PIPELINE]) if name not in PASSES]
    new = compile_each(llvm, source, names, thorough, prove)
    old = _by_baseline(baseline, source, names, thorough) if baseline else repeat(None)
    dropped: list[Dropped] = []

    def pairs() -> Iterator[Pair]:
        for pair in zip(new, old, strict=False):
            if pair[0].function or pair[0].failure:
                yield pair
            else:
                dropped.append(Dropped(pair[0].name))

    judge = StageJudge(options, thorough, llvm, baseline, source.module, prove)
    yield from judge.check(pairs(), chosen)
    yield from dropped
    absent = [name for name in passes if name in PASSES and name not in present]
    yield from (NotRun(name, pass_name) for name in names for pass_name in absent)


def compare_pipelines(
    ir: Path | str, options: RunOptions, builds: Builds, *, thorough: bool = True
) -> Iterator[Checked]:
    """For each function, a `PipelineComparison` of each build's final code.

    Ahead of it comes the comparison at a pass whose output LLVM's verifier rejects, if any.
    """
    source = read_ir(ir, builds.llvm, options)
    results = check_ir(source, builds, [PIPELINE], thorough=thorough)
    return (each for each in results if isinstance(each, Checked))


def compile_each(
    llvm: Llvm, source: IrSource, names: Sequence[str], thorough: bool, prove: bool = False
) -> Iterator[Compiled]:
    """The named functions, in order. Nothing is judged until it is asked for."""
    # A campaign's main process needs no numpy.
    from oracle.pipeline import Pipeline, Source, module_of

    latest: Compilation | None = None
    for found in capture(llvm, source.module, names, source.options):
        compiled = _as_far_as_it_got(found, source)
        if found.compilation and found.is_complete:
            if found.compilation is not latest:
                latest = found.compilation
                module = module_of([*latest.functions.values()])
                ir = Source(latest.source, latest.ir_stages, _may_fuse(source.options))
            compiled.make_pipeline = partial(
                Pipeline, module=module, thorough=thorough, prove=prove, source=ir
            )
        yield compiled


def _may_fuse(options: RunOptions) -> bool:
    return "fp-contract=fast" in "=".join(options.extra)


def _as_far_as_it_got(found: Capture, source: IrSource) -> Compiled:
    function = found.function
    target = function.target if function else source.target
    return Compiled(
        found.name, target, function, None, found.failure, found.guilty, found.valid_stages
    )


def _by_baseline(
    baseline: Llvm, source: IrSource, names: Sequence[str], thorough: bool
) -> Iterator[Compiled]:
    """A baseline that cannot read the IR, or lacks the GPU, does not stop the build's judging."""
    done = 0
    try:
        for compiled in compile_each(baseline, source.read_by(baseline), names, thorough):
            done += 1
            yield compiled
    except (IrError, UnsupportedError) as error:
        refusal = Failure(Verdict.INVALID_INPUT, str(error).partition("\n")[0])
        yield from (Compiled(name, source.target, failure=refusal) for name in names[done:])
