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
from oracle.llvm import Llvm
from oracle.llvm.capture import Point, capture
from oracle.llvm.irtext import IrModule
from oracle.sim import cells, meaning, packed
from oracle.sim.entry import entry_for
from oracle.sim.machine import Machine
from oracle.sim.packed import Array
from oracle.sim.program import load
from oracle.sim.run import run
from pylower.mir.model import Function
from pylower.mir.parser import parse_function
from pylower.mir.target import Target

_ARGUMENTS: Final = ("$sgpr0", "$sgpr1", "$vgpr2", "$vgpr3", "$vgpr4")
"""Where the integer arguments arrive. The pointer is in the first two vector registers."""
_STORED_VALUE: Final = 2
"""Its place among a store's words, after the two of the address."""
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
        text += "".join(_DRIVER.format(name=case.name, lanes=packed.LANES) for case in programs)
        machine = binding.Target.from_default_triple().create_target_machine(opt=0)
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(text), machine)
        self._engine.finalize_object()

    def digests(self, name: str, m: Machine) -> Array:
        columns = [cells.physical_words(reg)[0].vector(m)[0] for reg in _ARGUMENTS]
        inputs, digests = np.column_stack(columns), np.zeros(packed.LANES, np.uint32)
        address = self._engine.get_function_address(f"lanes_of_{name}")
        lanes = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(address)
        lanes(digests.ctypes.data, inputs.ctypes.data)
        return digests


def _wrong_lanes(fn: Function, pass_name: str, host: _Host) -> int:
    program = load(fn, meaning.of_input(fn, [pass_name]))
    entry = entry_for(program, 0)
    expected = host.digests(fn.name, entry.machine(program, packed.ALL))
    m = run(program, entry, packed.ALL, _STEPS, patient=True).machine
    digests, wrong = np.zeros(packed.LANES, np.uint32), packed.ALL ^ m.ended
    for effect in m.effects:
        words, unknown = effect.values[_STORED_VALUE]
        wrong |= unknown & effect.lanes | effect.lanes & ~entry.exec
        digests = packed.blend(effect.lanes, (digests ^ words) * np.uint32(_PRIME) + 1, digests)
    return wrong | packed.to_mask(digests != expected) & entry.exec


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
                if wrong := _wrong_lanes(parse_function(document, like), point.pass_name, host):
                    wave, lane = divmod(packed.lowest_bit(wrong), 64)
                    disagreement = f"{point.when} {point.pass_name}: wave {wave}, lane {lane}"
                    break
            yield Outcome(found.name, len(found.documents), disagreement)
