"""The calling conventions, which join a function's IR to its machine code.

Both ends read their inputs from one `Entry`: the code from its live-ins, and the IR from the
places that `Convention` names.
"""

from dataclasses import replace

from oracle.stages.convention.function import FunctionConvention
from oracle.stages.convention.kernel import KernelConvention
from oracle.stages.convention.passing import KERNELS
from oracle.stages.convention.signature import Convention
from oracle.stages.convention.variables import variables_of
from oracle.stages.entry import Entry, entry_for
from oracle.stages.inputs import Sometimes
from oracle.stages.program import Program
from pylower.ir import model as ir
from pylower.mir.model import Function

__all__ = ["Convention", "convention_of", "entry_from_ir", "variables_of"]


def convention_of(
    module: ir.Module, fn: ir.Function, machine: Function, selected: ir.Function | None = None
) -> Convention:
    """`machine` is the function's first machine stage. `selected` is its last IR, if that is not in
    the module which `machine` carries. Raises `UnsupportedError` for a convention or a type that
    has no meaning here."""
    kind = KernelConvention if fn.calling_convention in KERNELS else FunctionConvention
    return kind(module, fn, machine, selected)


def entry_from_ir(program: Program, convention: Convention) -> Entry:
    """For a program of any stage of the convention's function. The code still gives MODE, the
    stack pointer and a count of lanes, but its guesses at pointers go."""
    usual, own = entry_for(program), convention.entry
    kept = {name: rule for name, rule in usual.registers.items() if not isinstance(rule, Sometimes)}
    return replace(own, registers=own.registers | kept, contents=usual.contents, exec=usual.exec)
