"""The two spellings of V_SET_INACTIVE behind one view."""

from __future__ import annotations

from typing import Final

from pylower.mir.model import UNDEF, Instr, OperandError, Reg

MASK_OPERAND: Final = 5


class SetInactive:
    """LLVM 22 writes `modifiers, a, modifiers, b, mask`; up to LLVM 19 it is `a, b`."""

    def __init__(self, instr: Instr) -> None:
        sources = instr.explicit()[1:]
        self.selects_by_mask = len(sources) == MASK_OPERAND
        """The new form is a select that runs in WWM. The old one flips EXEC by itself."""
        if len(sources) == 2:
            sources = [0, sources[0], 0, sources[1]]
        elif not self.selects_by_mask:
            raise OperandError(instr, f"{instr.opcode} takes two or five source operands")
        self.active_modifiers, self.active, inactive_modifiers, self.inactive = sources[:4]
        undefined = type(self.inactive) is Reg and self.inactive.flags & UNDEF
        self.fills_lanes = not undefined or inactive_modifiers != 0
        """Whether it gives the inactive lanes a value."""
