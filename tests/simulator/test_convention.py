"""llc's code finds legal inputs where the calling convention has put them."""

import subprocess

import numpy as np
import pytest

from oracle.concrete.arrays import ARRAYS
from oracle.concrete.simulation import Simulation, Start
from oracle.concrete.waves import seeded
from oracle.semantics.value import constant
from oracle.stages import meaning
from oracle.stages.convention import convention_of, entry_from_ir, variables_of
from oracle.stages.convention.variables import lds_placements
from oracle.stages.frames import layout_of
from oracle.stages.program import load
from oracle.stages.symbols import CONSTANT_MEMORY, Module
from pylower.ir.parser import parse_module
from pylower.mir.parser import parse_module as parse_mir
from pylower.mir.target import Target

CPUS = ["gfx803", "gfx90a", "gfx942", "gfx1100", "gfx1201"]


def selected(llc, text, cpu):
    target = Target(cpu, triple="amdgcn-amd-amdpal" if "amdgpu_ps" in text else "amdgcn-amd-amdhsa")
    command = [llc, *target.llc_args(), "-stop-after=finalize-isel", "-o", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return parse_mir(done.stdout, target=target).functions[0]


def stored(llc, text, cpu, *, as_in_a_log=False):
    """The words of each volatile store, in each lane that makes them all."""
    module, machine = parse_module(text), selected(llc, text, cpu)
    fn = module.functions[machine.name]
    if as_in_a_log:
        del machine.fields["machineFunctionInfo"]
    convention = convention_of(module, fn, machine)
    assert not convention.doubt
    symbols = Module(variables=variables_of(module, fn))
    program = load(machine, meaning.of_reference(machine, ()), layout_of(machine, None), symbols)
    waves = seeded(0, 64, machine.target.wave_size, ())
    run = Simulation(program, Start(waves, entry_from_ir(program, convention))).run(10_000)
    stores = [each for each in run.observations if each.site.channel == "memory"]
    lanes = np.logical_and.reduce([each.lanes for each in stores])
    assert lanes.any(axis=1).all()
    return [np.broadcast_to(v.data, lanes.shape)[lanes] for s in stores for v in s.values[1:]]


def storing(*names):
    return "".join(f"  store volatile i32 %{name}, ptr addrspace(1) %out\n" for name in names)


IDS = f"""
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %group = call i32 @llvm.amdgcn.workgroup.id.y()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %p = getelementptr i8, ptr addrspace(4) %packet, i64 4
  %sizes = load i32, ptr addrspace(4) %p
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %q = getelementptr i8, ptr addrspace(4) %hidden, i64 12
  %same = load i32, ptr addrspace(4) %q
  %r = getelementptr i8, ptr addrspace(4) %hidden, i64 4
  %count = load i32, ptr addrspace(4) %r
{storing("x", "y", "group", "sizes", "same", "count", "n")}  ret void
"""


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("as_in_a_log", [False, True])
@pytest.mark.parametrize("kind", ["amdgpu_kernel", ""])
def test_ids_fit_the_packet_and_the_hidden_arguments(llc22, cpu, kind, as_in_a_log):
    parameters = "ptr addrspace(1) inreg %out, i8 %pad, i32 range(i32 5, 9) %n"
    text = f"define {kind} void @f({parameters}) {{{IDS}}}"
    x, y, group, sizes, same, count, n = stored(llc22, text, cpu, as_in_a_log=as_in_a_log)
    assert (x < sizes & 0xFFFF).all()
    assert (y < sizes >> 16).all()
    assert (group < count).all()
    assert (sizes == same).all()
    assert set(n) == {5, 6, 7, 8}
    assert min(len(set(each)) for each in (x, y, group, sizes)) > 3


def test_a_required_size_is_the_only_one(llc22):
    header = "define amdgpu_kernel void @f(ptr addrspace(1) %out, i32 %n) !reqd_work_group_size !0"
    text = f"{header} {{{IDS}}}\n!0 = !{{i32 24, i32 3, i32 1}}"
    x, y, _, sizes, *_ = stored(llc22, text, "gfx90a")
    assert set(sizes) == {3 << 16 | 24}
    assert (set(x), set(y)) == (set(range(24)), {0, 1, 2})


def test_arguments_on_the_stack_keep_their_attributes(llc22):
    text = f"""
define void @f(ptr addrspace(1) %out, [40 x i32] %many, i8 signext range(i8 -3, 0) %a, float nofpclass(nan zero) %f) {{
  %n = sext i8 %a to i32
  %bits = bitcast float %f to i32
{storing("n", "bits")}  ret void
}}"""
    n, bits = stored(llc22, text, "gfx1100")
    assert set(n.view(np.int32)) == {-3, -2, -1}
    assert (np.abs(bits.view(np.float32)) > 0).all()


def test_a_pixel_shader_has_no_registers_for_inputs_that_it_does_not_use(llc22):
    text = f"""
define amdgpu_ps void @f(ptr addrspace(1) inreg %out, <2 x float> %unused, i32 range(i32 7, 8) %n) {{
{storing("n")}  ret void
}}"""
    assert set(stored(llc22, text, "gfx1100")[0]) == {7}


def test_a_narrow_result_defines_only_its_own_bits(llc22):
    text = "define {half, <3 x i16>, i1} @f() {\n  ret {half, <3 x i16>, i1} zeroinitializer\n}"
    module = parse_module(text)
    parts, words = convention_of(
        module, module.functions["f"], selected(llc22, text, "gfx90a")
    ).results
    leaves = [constant(ARRAYS, -1, width) for width in (16, 16, 16, 16, 1)]
    packed = [part.pack(leaves, constant(ARRAYS, 0, 32)).as_int() for part in parts]
    assert packed == [0xFFFF, 0xFFFF_FFFF, 0xFFFF, 1]
    assert [each.name for each in words] == ["$vgpr0", "$vgpr1", "$vgpr2", "$vgpr3"]


def test_an_initialiser_may_point_into_another(llc22):
    text = f"""
@table = addrspace(4) constant [3 x i16] [i16 1, i16 2, i16 77]
@last = addrspace(1) constant ptr addrspace(4) getelementptr ([3 x i16], ptr addrspace(4) @table, i32 0, i32 2)
define amdgpu_kernel void @f(ptr addrspace(1) %out) {{
  %p = load ptr addrspace(4), ptr addrspace(1) @last
  %short = load i16, ptr addrspace(4) %p
  %n = zext i16 %short to i32
{storing("n")}  ret void
}}"""
    assert set(stored(llc22, text, "gfx90a")[0]) == {77}
    module = parse_module(text)
    assert variables_of(module, module.functions["f"])["table"].address & CONSTANT_MEMORY


def test_variables_of_one_type_may_lie_in_lds_in_either_order(llc22):
    text = """
@b = addrspace(3) global [4 x i32] poison
@a = addrspace(3) global [4 x i32] poison
@c = addrspace(3) global i8 poison
define amdgpu_kernel void @f() {
  store volatile i32 1, ptr addrspace(3) @a
  store volatile i32 2, ptr addrspace(3) @b
  store volatile i8 3, ptr addrspace(3) @c
  ret void
}"""
    module, lowered = parse_module(text), selected(llc22, text, "gfx90a").ir
    found = lds_placements(module, module.functions["f"], lowered, lowered.functions["f"])
    assert [[each[name] for name in "abc"] for each in found.choices] == [[0, 16, 32], [16, 0, 32]]
