"""From an ALU instruction in any encoding to a call of its operation's function.

`layout` works out what follows from the opcode. `sources`, `dpp` and `results` turn operands,
modifiers and literals into plain values and back. `calls` adapts the function.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, Final

from oracle.semantics import matrix, unknown
from oracle.semantics.binding import calls, results, sources
from oracle.semantics.binding.dpp import Dpp, moved_source
from oracle.semantics.binding.layout import Layout, layouts
from oracle.semantics.decoder import Decoder, Fields
from oracle.semantics.floats import Mode
from oracle.semantics.mode import under_mode
from oracle.semantics.state import State, Step, UnsupportedError
from pylower.mir.model import Reg

Compute = Callable[[State, Mode | None], Any]

_CROSSES_LANES: Final = re.compile(r"V_\w*(LANE|MFMA|WMMA|SWAPREL)|WAVE_")


def bind(d: Decoder, f: Fields) -> Step:
    """The step for an instruction that computes its results from its sources."""
    parts = layouts(f.opcode)
    if parts[0].function is None or parts[-1].function is None:
        if matrix.is_matrix(f.opcode):
            return matrix.multiply(d, f)
        _refuse_if_unsound(f)
        if not (parts[0].sources and (parts[0].results or f.opcode.is_compare) and f.opcode.index):
            return unknown.other_instruction(d, f)
    compute, write = _dual(d, f, *parts) if len(parts) > 1 else _single(d, f, parts[0])

    def run(state: State, mode: Mode | None = None) -> None:
        write(state, compute(state, mode))

    return under_mode(run) if parts[0].uses_mode or parts[-1].uses_mode else run


def _dual(d: Decoder, f: Fields, x: Layout, y: Layout) -> tuple[Compute, results.Write]:
    """Both halves of VOPD read before either writes."""
    (compute_x, write_x), (compute_y, write_y) = _single(d, f, x), _single(d, f, y)

    def compute(state: State, mode: Mode | None) -> Any:
        return compute_x(state, mode), compute_y(state, mode)

    return compute, results.both(write_x, write_y)


def _single(d: Decoder, f: Fields, layout: Layout) -> tuple[Compute, results.Write]:
    operands = [sources.operand(d, f, layout, each) for each in layout.sources]
    dpp = None
    if layout.has_dpp:
        moved = moved_source(d, layout)
        operands[moved] = dpp = Dpp(d, f, operands[moved])
    reads = [
        sources.reader(f, layout, source, operand)
        for source, operand in zip(layout.sources, operands, strict=True)
    ]
    function, keywords = _function(d, f, layout)

    def compute(state: State, mode: Mode | None) -> Any:
        values = [read(state) for read in reads]
        if not keywords:
            return function(*values)
        return function(*values, **{name: get(state, mode) for name, get in keywords.items()})

    return compute, results.writer(d, f, layout, dpp)


def _function(d: Decoder, f: Fields, layout: Layout) -> tuple[calls.Function, dict[str, Compute]]:
    """The function on plain values, and how to get the keywords that change from run to run."""
    function = layout.function or calls.unknown(d, f, layout)
    fixed: dict[str, Any] = {}
    changing: dict[str, Compute] = {}
    for name in layout.keywords:
        if (get := _changing(d, f, layout, name)) is not None:
            changing[name] = get
        else:
            fixed[name] = _fixed(d, f, layout, name)
    if fixed:
        function = partial(function, **fixed)
    if layout.uses_mode:
        function = calls.on_floats(d, f, layout, function)
        changing |= {"state": _state, "mode": _mode}
    return calls.on_halves(function) if layout.is_packed else function, changing


def _state(state: State, mode: Mode | None) -> State:
    return state


def _mode(state: State, mode: Mode | None) -> Mode | None:
    return mode


def _changing(d: Decoder, f: Fields, layout: Layout, name: str) -> Compute | None:
    match name:
        case "bit":
            read = sources.bit(d, f, layout)
        case "old":
            read = results.old(d, f, layout.results[0], layout.results[0].width).read
        case "exec":
            read = d.operand(Reg("$exec"), layout.results[0].width).read
        case "lane":
            return lambda state, mode: state.lane
        case "mode" | "state":
            return _mode if name == "mode" else _state
        case _:
            return None
    return lambda state, mode: read(state)


def _fixed(d: Decoder, f: Fields, layout: Layout, name: str) -> Any:
    match name:
        case "signed":
            return layout.is_signed
        case "width":
            return layout.results[0].width
        case "gpu":
            return d.target.gpu
    return f.immediate(name)


def _refuse_if_unsound(f: Fields) -> None:
    """A function of each lane's own sources cannot stand for these."""
    unknown.refuse_if_unsound(f)
    if "$exec" in f.opcode.implicit_defs:
        raise UnsupportedError(f"no meaning for {f.instr.opcode}, which writes EXEC")
    if _CROSSES_LANES.match(f.opcode.operation):
        raise UnsupportedError(f"no meaning for {f.instr.opcode}, which crosses lanes")
