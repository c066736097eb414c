"""The two spellings of V_SET_INACTIVE behind one view."""

from __future__ import annotations

from pylower.isa.opcodes import opcode
from pylower.mir.model import UNDEF, Instr, OperandError, Reg


class SetInactive:
    """LLVM 22 writes `modifiers, a, modifiers, b, mask`; up to LLVM 19 it is `a, b`."""

    def __init__(self, instr: Instr) -> None:
        explicit = instr.explicit()
        layout = opcode(instr.opcode, len(explicit))
        if not layout.is_known:
            raise OperandError(instr, f"{instr.opcode} takes two or five source operands")
        named = {name: explicit[at] for name, at in layout.index.items()}
        self.selects_by_mask = "src2" in named
        """The new form is a select that runs in WWM. The old one flips EXEC by itself."""
        self.active, self.inactive = named["src0"], named["src1"]
        self.active_modifiers = named.get("src0_modifiers", 0)
        undefined = type(self.inactive) is Reg and self.inactive.flags & UNDEF
        self.fills_lanes = not undefined or named.get("src1_modifiers", 0) != 0
        """Whether it gives the inactive lanes a value."""
