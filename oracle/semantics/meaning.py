"""How a function is to be read, which depends on its stage and on its part in a comparison."""

from enum import Flag, auto
from typing import NamedTuple

from pylower.mir.model import Reg


class Preserved(Flag):
    """What a callable function must leave as its caller had it."""

    INACTIVE_LANES = auto()
    SGPRS = auto()
    """The callee-saved ones, and the return address."""
    VGPRS = auto()


class Meaning(NamedTuple):
    is_candidate: bool = False
    after_wqm: bool = False
    """si-wqm has run: EXEC says all that there is to know about helper lanes and strict regions."""
    helper_lanes: bool = False
    """The function needs helper lanes. Before si-wqm they are on from the start."""
    live_only: bool = False
    """Effects count in live lanes only, since the candidate is from after si-wqm."""
    block_entries: bool = False
    """EXEC and the live-ins are observed on entry to each block."""
    illegal_copies: bool = False
    """The reference is from before si-fix-sgpr-copies: there a copy of SCC is a lane mask, and a
    scalar register may hold a value that differs by lane."""
    copies_are_uniform: bool = False
    """Such a value is undefined. A hand-written test may copy any VGPR to an SGPR, where the
    selector would copy only a uniform one."""
    literals_as_written: bool = False
    """The reference itself has a 64-bit literal that cannot be encoded."""
    fences: bool = True
    """Fences are observed. They cannot be across si-memory-legalizer."""
    ordered_accesses: bool = True
    """Volatile and atomic accesses are observed one by one, and not only by what they leave."""
    barriers: bool = True
    """Barriers are observed, and other waves use memory at them and at messages and calls."""
    from_ir: bool = False
    """The reference is IR, which knows no registers but those of the signature."""
    bare_stores_are_volatile: bool = False
    """A store without a memory operand is ordered, as LLVM has it. Not so where the reference has
    none such, since a pass may drop a memory operand."""
    undef_is_shared: bool = False
    """Every `undef` operand and IMPLICIT_DEF is one seeded value, the same on both sides."""
    preserved: Preserved = Preserved.INACTIVE_LANES
    returned: tuple[Reg, ...] | None = None
    """The registers that every return passes on, where the reference's returns agree."""
    has_epilog: bool = False
    """Running off the end of the code is a return to the epilog."""

    @property
    def helpers_vary(self) -> bool:
        """Whether it runs with all helper lanes, of which the candidate may leave some off."""
        return self.live_only and self.helper_lanes
