"""An operand means the same after llc has read and printed it, and differs from other operands."""

import pytest

from oracle.judge import judge
from oracle.llvm import open_llvm
from oracle.llvm.batch import verify
from pylower.mir.parser import parse_function

IR = "@g = external addrspace(1) global i32\ndefine void @f() { ret void }\n"
FRAME = {
    "stack": "\n  - { id: 9, size: 4 }\n  - id: 7\n    size: 4",
    "fixedStack": "\n  - { id: 0, size: 4, offset: 0 }\n  - { id: 1, size: 4, offset: 4 }",
}
MOVE = "%x:vgpr_32 = V_MOV_B32_e32 {}, implicit $exec\nSTORE %x"


@pytest.mark.parametrize(
    ("code", "written", "other"),
    [
        ("INLINEASM {}, 1", '&"s_nop"', "&s_sleep"),
        ("INLINEASM {}, 1", r'&"s_nop\200"', '&"s_nop 1"'),
        (MOVE, '@"g"+4', "@g + 8"),
        (MOVE, "@g + 0", "@g + 10"),
        (MOVE, "%stack.7", "%stack.9"),
        (MOVE, "%fixed-stack.0", "%fixed-stack.1"),
    ],
)
def test_respelling_is_no_change(function, llc22, code, written, other):
    before, wrong = (function(f"{code.format(op)}\nS_ENDPGM 0") for op in (written, other))
    for fn in (before, wrong):
        fn.fields.update(FRAME)
    (printed,) = verify(open_llvm(llc22), [before], IR)
    assert judge(before, parse_function(printed.text, before)).verdict == "ok"
    assert judge(before, wrong).verdict == "miscompile"


def test_a_subregister_index_that_is_only_a_number_is_not_guessed(function):
    fn = function("%x:vreg_64 = REG_SEQUENCE %v, 3, %v, 11\nSTORE %x.sub0")
    assert "write %subreg.NAME" in judge(fn, fn).detail
