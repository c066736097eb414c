"""Check the simulator against something that we did not write: the host CPU.

llvmlite compiles a portable program for the host and runs it once for each lane. The simulator runs
the MIR that LLVM's AMDGPU pipeline makes of the same program, before and after each pass, or with
`--ir` the program itself. It must see each lane store the same words. Read each disagreement: LLVM
may be at fault, on either side. The exit status is 1 if there is any.
"""

import argparse
import ctypes
import ctypes.util
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from llvmlite import binding

from fuzz.compare.pipeline import passes_in
from fuzz.generate import ir
from oracle.concrete.arrays import Array
from oracle.concrete.compare import first_mismatch
from oracle.concrete.races import Races
from oracle.concrete.simulation import Leeway, Simulation, Start
from oracle.concrete.waves import FIRST_WAVES, seeded
from oracle.llvm import Llvm, open_llvm
from oracle.llvm.capture import capture
from oracle.semantics.meaning import Meaning
from oracle.stages import meaning
from oracle.stages.convention import convention_of, variables_of
from oracle.stages.entry import entry_for
from oracle.stages.frames import layout_of
from oracle.stages.ir import program as ir_program
from oracle.stages.program import load
from oracle.stages.symbols import Module
from pylower.ir.parser import parse_module
from pylower.mir.model import Block, Function
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target

BATCH = 100
ARGUMENTS = ("$sgpr2", "$sgpr3", "$vgpr0", "$vgpr1", "$vgpr2")
"""Where a portable compute shader gets its five words."""
POINTER = ("$sgpr0", "$sgpr1")
IR_WAVES = 25
"""Enough to have every palette."""
PRIME = 16777619
STEPS = 1_000_000

_SUPPORT = f"""
@lane = global i32 0
@digest = global i32 0

define i32 @mbcnt.lo(i32, i32) {{
  %lane = load i32, ptr @lane
  ret i32 %lane
}}
define i32 @mbcnt.hi(i32, i32 %lane) {{
  ret i32 %lane
}}
define void @record(i32 %value) {{
  %old = load i32, ptr @digest
  %mixed = xor i32 %old, %value
  %spread = mul i32 %mixed, {PRIME}
  %new = add i32 %spread, 1
  store i32 %new, ptr @digest
  ret void
}}
"""
_CANONICALIZE = r"""define \1 @canonicalize\2(\1 %x) {
  %is.nan = fcmp uno \1 %x, %x
  %quiet = fadd \1 %x, %x
  %result = select @@ %is.nan, \1 %quiet, \1 %x
  ret \1 %result
}"""
"""x86 cannot select the intrinsic for every type."""
_FOR_HOST = (
    (r"declare (.*) @llvm\.canonicalize(\.\w+).*", _CANONICALIZE),
    (r"@@ %is.nan, (<\d+ x )", r"\1i1> %is.nan, \1"),
    (r"@@", "i1"),
    (r"declare .*@llvm\.amdgcn.*|amdgpu_\w+ |inreg |,? addrspace\(\d\)", ""),
    (r"@llvm\.(?:amdgcn\.|(?=canonicalize))", "@"),
    (r"store volatile (i32 [^,]*),.*", r"call void @record(\1)"),
)


def portable(target: Target, seed: int, release: int, off: Collection[str] = ()) -> ir.IrSettings:
    """The settings of compute shaders that the host can run, without these swarm switches."""
    pal = replace(target, triple="amdgcn-amd-amdpal")
    disabled = ir.batch_settings(seed, 0, target, release).disabled | set(off)
    return ir.IrSettings(pal, release, kinds=("compute",), disabled=disabled, portable=True)


def digest(old, word):
    """How each stored word is folded into a lane's result, which starts as 0."""
    return (old ^ word) * np.uint32(PRIME) + np.uint32(1)


class Host:
    """Portable programs, compiled for this CPU."""

    def __init__(self, programs: Sequence[ir.IrCase], optimise: bool = False) -> None:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        for library in filter(None, map(ctypes.util.find_library, ("m", "gcc_s"))):
            binding.load_library_permanently(library)
        text = ir.module_text(programs)
        for pattern, replacement in _FOR_HOST:
            text = re.sub(pattern, replacement, text)
        module = binding.parse_assembly(text + _SUPPORT)
        features = binding.get_host_cpu_features().flatten()
        machine = binding.Target.from_default_triple().create_target_machine(
            features=features, opt=2 * optimise
        )
        if optimise:
            builder = binding.create_pass_builder(machine, binding.PipelineTuningOptions(2))
            builder.getModulePassManager().run(module, builder)
        self._engine = binding.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()

    def digests(self, name: str, words: Sequence[Array]) -> Array:
        """For five arguments and the result, each of which has a row for each wave."""
        lane, result = (
            ctypes.c_uint32.from_address(self._engine.get_global_value_address(each))
            for each in ("lane", "digest")
        )
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *[ctypes.c_uint32] * 5)
        function = signature(self._engine.get_function_address(name))
        arguments = np.stack(np.broadcast_arrays(*words), axis=-1)
        digests = np.zeros(arguments.shape[:2], np.uint32)
        for wave, rows in enumerate(arguments.tolist()):
            for lane.value, row in enumerate(rows):
                result.value = 0
                function(ctypes.addressof(result), *row)
                digests[wave, lane.value] = result.value
        return digests


class Outcome(NamedTuple):
    name: str
    points: int
    """At how many points the program was simulated."""
    disagreement: str
    """Empty if the simulator gave every lane the host's result at each of them."""


def wrong_lanes(fn: Function, pass_name: str, expected: Array) -> Array:
    program = load(fn, meaning.of_reference(fn, [pass_name]), layout_of(fn, None), Module())
    waves = seeded(0, FIRST_WAVES, fn.target.wave_size, ())
    return disagreeing(Simulation(program, Start(waves, entry_for(program))).run(STEPS), expected)


def disagreeing(run: Simulation, expected: Array) -> Array:
    launched = run.launched.inverse_ballot().data
    digests, wrong = np.zeros(launched.shape, np.uint32), ~run.ended
    for store in (each for each in run.observations if each.site.channel == "memory"):
        value = store.values[-1]
        wrong = wrong | store.lanes & (value.is_undefined.data | ~launched)
        digests = np.where(store.lanes, digest(digests, value.data), digests)
    return wrong | (digests != expected) & launched


def check_batch(llvm: Llvm, settings: ir.IrSettings, seed: int, count: int) -> Iterator[Outcome]:
    """Generate `count` programs, and compare the simulator with the host on each."""
    programs = ir.cases(replace(settings, disabled=settings.disabled | {"calls"}), seed, 0, count)
    host, waves = Host(programs), seeded(0, FIRST_WAVES, settings.target.wave_size, ())
    words = [waves.word(reg, "vgpr" in reg).data for reg in ARGUMENTS]
    passes = passes_in(settings.opt_level)
    module, names = parse_module(ir.module_text(programs)), [case.name for case in programs]
    options = RunOptions(settings.target, (), settings.opt_level, tuple(settings.extra_args))
    for found in capture(llvm, module, names, options):
        stages = found.function.stages if found.function else []
        points = [
            (when, after.name, stage)
            for before, after in pairwise(stages)
            for when, stage in (("before", before), ("after", after))
            if after.name in passes
        ]
        disagreement, expected = "", host.digests(found.name, words)
        for when, pass_name, stage in points:
            wrong = wrong_lanes(stage.machine_function(), pass_name, expected)
            if wrong.any():
                wave, lane = np.argwhere(wrong)[0]
                disagreement = f"{when} {pass_name}: wave {wave}, lane {lane}"
                break
        yield Outcome(found.name, len(points), disagreement)


def check_ir_batch(settings: ir.IrSettings, seed: int, count: int) -> Iterator[Outcome]:
    """The second point is the run that confirms a mismatch. It must allow what the first gave."""
    programs = ir.cases(settings, seed, 0, count)
    host, waves = Host(programs), seeded(0, IR_WAVES, settings.target.wave_size, ())
    words = [waves.word(reg, "vgpr" in reg).data for reg in ARGUMENTS]
    module, nothing = parse_module(ir.module_text(programs)), np.zeros(0, np.uint64)
    for case in programs:
        fn = module.functions[case.name]
        machine = Function(fn.name, settings.target, [Block(0)], {}, {}, fn.calling_convention)
        convention = convention_of(module, fn, machine)
        symbols = Module(dict.fromkeys(module.definitions(), machine), variables_of(module, fn))
        program = ir_program.load(module, fn, convention, Meaning(), symbols)
        entry = entry_for(program)
        entry.registers |= {name: convention.entry.registers[name] for name in POINTER}
        start = Start(waves, entry)
        run = Simulation(program, start).run(STEPS)
        loose = Simulation(program, start, leeway=Leeway(Races(*[nothing] * 3))).run(STEPS)
        wrong, disagreement = disagreeing(run, host.digests(case.name, words)), ""
        if wrong.any():
            wave, lane = np.argwhere(wrong)[0]
            disagreement = f"wave {wave}, lane {lane} {' '.join(run.dropped)}"
        elif mismatch := first_mismatch(loose, run, loose.ended):
            disagreement = f"wave {mismatch.wave} is outside what is allowed"
        yield Outcome(case.name, 2, disagreement)


def compare_with_host(programs: int, spec: str, first_seed: int, of_ir: bool) -> int:
    points, disagreements = Counter(), 0
    with open_llvm(spec) as llvm:
        targets = ir.known_targets(llvm.major)
        for seed, start in enumerate(range(0, programs, BATCH), first_seed):
            target, level = targets[seed % len(targets)], 0 if seed % 5 == 4 else 2
            settings = replace(portable(target, seed, llvm.major), opt_level=level)
            check = check_ir_batch if of_ir else partial(check_batch, llvm)
            for outcome in check(settings, seed, min(BATCH, programs - start)):
                points[outcome.points] += 1
                if outcome.disagreement:
                    disagreements += 1
                    where = f"seed {seed}, {target}, -O{level}, {outcome.name}"
                    print(f"{where}: {outcome.disagreement}", flush=True)
    print(f"{disagreements} disagreements; programs by points simulated: {dict(points)}")
    return int(disagreements > 0)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", type=int, nargs="?", default=5000)
    parser.add_argument("llvm", nargs="?", default="embedded")
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument("--ir", action="store_true", help="check the interpreter of IR")
    args = parser.parse_args()
    return compare_with_host(args.programs, args.llvm, args.first_seed, args.ir)


if __name__ == "__main__":
    sys.exit(main())
