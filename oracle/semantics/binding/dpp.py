"""DPP: one source comes from another lane, and a lane that gets none may write nothing."""

from typing import Final

from oracle.semantics import lanes
from oracle.semantics.binding.layout import Layout
from oracle.semantics.cross_lane import Fetcher
from oracle.semantics.decoder import Decoder, Fields
from oracle.semantics.operands import Operand
from oracle.semantics.state import State, UnsupportedError
from oracle.semantics.value import Value

_REVERSED_SUBTRACTIONS: Final = ("V_SUBREV_U", "V_SUBREV_CO_U", "V_SUBBREV_U")
_REVERSED_SHIFTS: Final = ("V_LSHLREV_", "V_LSHRREV_", "V_ASHRREV_")
_FETCH_INACTIVE: Final = (1, 0xEA)
"""DPP8 has its own spelling of it."""


def moved_source(d: Decoder, layout: Layout) -> int:
    """The hardware swaps the sources of some integer REV opcodes before DPP moves the first."""
    is_reversed = layout.name.startswith(_REVERSED_SUBTRACTIONS) or (
        layout.name.startswith(_REVERSED_SHIFTS) and d.target.generation < 110
    )
    return 1 if is_reversed else 0


class Dpp(Operand):
    """The source as it is after the move. It is zero where the origin is not valid."""

    per_lane = True

    def __init__(self, d: Decoder, f: Fields, source: Operand) -> None:
        self.width, self._size = source.width, d.size
        self._is_dpp8 = "dpp8" in f
        self._control = f.immediate("dpp8" if self._is_dpp8 else "dpp_ctrl")
        self._enabled = lanes.dpp_enabled(f.immediate("row_mask", 15), f.immediate("bank_mask", 15))
        self._zero_fills = f.immediate("bound_ctrl", 1) != 0
        self._fetcher = Fetcher(d, f["src0"], source, f.immediate("fi") in _FETCH_INACTIVE)
        if not (self._is_dpp8 or lanes.is_dpp_control(self._control)):
            raise UnsupportedError(f"no meaning for the DPP control {self._control:#x}")

    def _route(self, state: State) -> lanes.Route:
        if self._is_dpp8:
            return lanes.dpp8(state.lane, self._control)
        return lanes.dpp(state.lane, self._control, self._size)

    def read_all(self, state: State) -> Value:
        return self._fetcher.fetch(state, self._route(state), 0)

    def writes(self, state: State) -> Value:
        """A bit for the lanes that get a result, if they are active."""
        enabled = state.constant(self._enabled, self._size).inverse_ballot()
        if self._zero_fills:
            return enabled
        return enabled & self._fetcher.is_valid(state, self._route(state))
