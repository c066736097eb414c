"""What GlobalISel's generic MIR says."""

from pylower.ir.types import FLOAT, HALF, I1, I32
from pylower.ir.values import Float, Int
from pylower.mir import generic
from pylower.mir.parser import parse_instr, parse_module
from pylower.mir.target import Target

SOURCE = """
define void @f(ptr addrspace(1) %p, float %x, float inreg %y) {
  %q = fdiv float %x, %y
  %c = fcmp olt float %q, 1.5
  %v = select i1 %c, <4 x i32> zeroinitializer, <4 x i32> splat (i32 7)
  store <4 x i32> %v, ptr addrspace(1) %p
  ret void
}
"""


def test_llcs_output(run_llc):
    options = *Target("gfx900").llc_args(), "-global-isel", "-stop-before=instruction-select"
    (fn,) = parse_module(run_llc(22, *options, text=SOURCE).stdout).functions
    types = generic.register_types(fn)
    assert {("s", 32, None), ("p", 1, None), ("s", 32, 4)} <= set(types.values())
    assert {generic.register_bank(fn, name) for name in types} == {"sgpr", "vgpr", "vcc"}
    assert "llvm.amdgcn.div.scale" in map(generic.intrinsic, fn.operands())
    assert "olt" in map(generic.predicate, fn.operands())
    assert Float(FLOAT, 0x3FC00000) in map(generic.constant, fn.operands())


def test_operands():
    text = "G_X i32 -1, i1 true, half 0xH3C00, float -inf, 5, shufflemask(1, undef), intpred(ult)"
    *constants, mask, predicate = parse_instr(text).operands
    expected = [
        Int(I32, 2**32 - 1),
        Int(I1, 1),
        Float(HALF, 0x3C00),
        Float(FLOAT, 0xFF800000),
        None,
    ]
    assert list(map(generic.constant, constants)) == expected
    assert (generic.shuffle_mask(mask), generic.predicate(predicate)) == ((1, None), "ult")


def test_the_types_of_llvm_24():
    body = "  bb.0:\n    %0:_(<2 x bf16>) = G_IMPLICIT_DEF\n    %1:_(i32) = G_BITCAST %0"
    (fn,) = parse_module(f"name: f\nbody: |\n{body}").functions
    assert generic.register_types(fn) == {"%0": ("bf", 16, 2), "%1": ("i", 32, None)}
