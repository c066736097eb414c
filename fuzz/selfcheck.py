"""Checks the simulator against something that we did not write: the host CPU.

llvmlite compiles a generated integer program for the host and runs it once for each lane. The
simulator runs the MIR that LLVM's AMDGPU pipeline makes of the same program, before and after each
pass, and must see each lane store the same values.
"""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np
from llvmlite import binding

from fuzz.compare.pipeline import passes_in
from fuzz.generate import ir
from oracle.concrete.arrays import Array
from oracle.concrete.simulation import Simulation, Start
from oracle.concrete.waves import FIRST_WAVES, Waves, seeded
from oracle.llvm import Llvm
from oracle.llvm.capture import Point, capture
from oracle.llvm.irtext import IrModule
from oracle.stages import meaning
from oracle.stages.entry import entry_for
from oracle.stages.frames import layout_of
from oracle.stages.program import load
from oracle.stages.symbols import Module
from pylower.mir.model import Function
from pylower.mir.parser import parse_function
from pylower.mir.target import Target

_ARGUMENTS: Final = ("$sgpr0", "$sgpr1", "$vgpr2", "$vgpr3", "$vgpr4")
"""Where the integer arguments arrive. The pointer is in the first two vector registers."""
_LANES: Final = FIRST_WAVES * 64
_PRIME: Final = 16777619
_STEPS: Final = 1_000_000

_RECORD: Final = f"""
define void @record(i32 %value, ptr %digest) {{
  %old = load i32, ptr %digest
  %mixed = xor i32 %old, %value
  %spread = mul i32 %mixed, {_PRIME}
  %new = add i32 %spread, 1
  store i32 %new, ptr %digest
  ret void
}}
"""
_DRIVER: Final = """
define void @lanes_of_{name}(ptr %digests, ptr %inputs) {{
entry:
  br label %lane
lane:
  %n = phi i32 [ 0, %entry ], [ %next, %lane ]
  %digest = getelementptr i32, ptr %digests, i32 %n
  %place = getelementptr [5 x i32], ptr %inputs, i32 %n
  %row = load [5 x i32], ptr %place
  %u0 = extractvalue [5 x i32] %row, 0
  %u1 = extractvalue [5 x i32] %row, 1
  %v0 = extractvalue [5 x i32] %row, 2
  %v1 = extractvalue [5 x i32] %row, 3
  %v2 = extractvalue [5 x i32] %row, 4
  call void @{name}(i32 %u0, i32 %u1, ptr %digest, i32 %v0, i32 %v1, i32 %v2)
  %next = add i32 %n, 1
  %more = icmp ult i32 %next, {lanes}
  br i1 %more, label %lane, label %done
done:
  ret void
}}
"""


class Outcome(NamedTuple):
    name: str
    points: int
    """At how many points the program was simulated."""
    disagreement: str
    """Empty if the simulator gave every lane the host's result at each of them."""


class _Host:
    """The programs, compiled for this CPU. Each folds what it stores into a digest."""

    def __init__(self, programs: Sequence[ir.IrCase]) -> None:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        text = re.sub(r"amdgpu_cs |inreg | addrspace\(1\)", "", ir.module_text(programs))
        text = re.sub(r"store volatile (.*)", r"call void @record(\1)", text) + _RECORD
        text += "".join(_DRIVER.format(name=case.name, lanes=_LANES) for case in programs)
        machine = binding.Target.from_default_triple().create_target_machine(opt=0)
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(text), machine)
        self._engine.finalize_object()

    def digests(self, name: str, waves: Waves) -> Array:
        shape = len(waves), waves.size
        columns = [
            np.broadcast_to(waves.word(reg, "vgpr" in reg).data, shape) for reg in _ARGUMENTS
        ]
        inputs = np.column_stack([np.resize(column, _LANES) for column in columns])
        digests = np.zeros(_LANES, np.uint32)
        address = self._engine.get_function_address(f"lanes_of_{name}")
        lanes = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(address)
        lanes(digests.ctypes.data, inputs.ctypes.data)
        return np.resize(digests, shape)


def _wrong_lanes(fn: Function, pass_name: str, host: _Host) -> Array:
    program = load(fn, meaning.of_reference(fn, [pass_name]), layout_of(fn, None), Module())
    waves = seeded(0, FIRST_WAVES, fn.target.wave_size, ())
    run = Simulation(program, Start(waves, entry_for(program))).run(_STEPS)
    launched = run.launched.inverse_ballot().data
    digests, wrong = np.zeros(launched.shape, np.uint32), ~run.ended
    for store in (each for each in run.observations if each.site.channel == "memory"):
        value = store.values[-1]
        wrong = wrong | store.lanes & (value.is_undefined.data | ~launched)
        digests = np.where(store.lanes, (digests ^ value.data) * np.uint32(_PRIME) + 1, digests)
    return wrong | (digests != host.digests(fn.name, waves)) & launched


def check_batch(
    llvm: Llvm, target: Target, opt_level: int, seed: int, count: int
) -> Iterator[Outcome]:
    """Generate `count` integer programs, and compare the simulator with the host on each."""
    settings = replace(ir.batch_settings(seed, 0, target, llvm.major), kinds=("integer",))
    programs = ir.cases(settings, seed, 0, count)
    host = _Host(programs)
    points = [Point(when, name) for name in passes_in(opt_level) for when in ("before", "after")]
    args = [*settings.target.llc_args(), f"-O{opt_level}"]
    names = [case.name for case in programs]
    for chunk in capture(llvm, IrModule(ir.module_text(programs)), names, points, args):
        for found in chunk:
            like = Function(found.name, settings.target, calling_convention="amdgpu_cs")
            disagreement = ""
            for point, document in found.documents.items():
                wrong = _wrong_lanes(parse_function(document, like), point.pass_name, host)
                if wrong.any():
                    wave, lane = np.argwhere(wrong)[0]
                    disagreement = f"{point.when} {point.pass_name}: wave {wave}, lane {lane}"
                    break
            yield Outcome(found.name, len(found.documents), disagreement)
