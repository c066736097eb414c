"""What is observed between the blocks of allocated code: EXEC, and each block's live-ins."""

from functools import lru_cache

from oracle.semantics.decoder import Decoder
from oracle.semantics.moves import scramble
from oracle.semantics.operands import Operand
from oracle.semantics.state import Site, State, Step
from pylower.isa import registers
from pylower.mir.model import DEAD, DEF, KILLED, Block, Function, Instr, LiveIn, Reg


@lru_cache(maxsize=1024)
def _live_parts(live_ins: tuple[LiveIn, ...]) -> list[str]:
    parts: set[str] = set()
    for name, lanes in live_ins:
        each = enumerate([name] if registers.half_of(name) is not None else registers.parts(name))
        parts.update(part for at, part in each if lanes is None or lanes >> 2 * at & 3)
    return sorted(parts)


def correspond(before: Function, after: Function) -> bool:
    """Whether both have the same edges and live-ins, so that what crosses them can be compared."""
    return _outline(before) == _outline(after)


def _outline(fn: Function) -> list[tuple[set[int], list[str]]]:
    places = {block.number: place for place, block in enumerate(fn.blocks)}
    return [
        ({places[number] for number in block.successors}, _live_parts(tuple(block.live_ins)))
        for block in fn.blocks
    ]


def _observe(d: Decoder, key: object, where: str, names: list[str]) -> Step:
    operands = [d.mask(Reg("$exec")), *(d.words(Reg(name))[0] for name in names)]
    labels = [d.target.exec, *names]
    site = Site(key, where, labels, per_lane=False, channel="blocks", first_datum=len(labels))
    return lambda state: state.observe(site, state.running, [o.read_all(state) for o in operands])


def observe_entry(d: Decoder, block: Block, position: int) -> Step:
    names = _live_parts(tuple(block.live_ins))
    return _observe(d, position, f"the entry to bb.{block.number}", names)


def observe_end(d: Decoder) -> Step:
    """For a fragment that stops without a return."""
    return _observe(d, "the end", f"the end of bb.{d.block.number}", [])


def revivals(d: Decoder, block: Block) -> dict[Instr, Step]:
    """An `implicit-def` of a tuple makes its dead parts live. What they still hold is junk."""
    result: dict[Instr, Step] = {}
    if d.meaning.is_candidate or not any(map(_tuples_defined, block.instrs)):
        return result
    live = set(_live_parts(tuple(block.live_ins)))
    for instr in block.instrs:
        parts = [part for reg in _tuples_defined(instr) for part in registers.parts(reg.name)]
        if dead := [d.operand(Reg(part)) for part in parts if part not in live]:
            result[instr] = _scrambling(dead)
        for reg in (*instr.uses(), *instr.defs()):
            if reg.flags & (KILLED | DEAD):
                live.difference_update(registers.parts(reg.name))
            elif reg.flags & DEF:
                live.update(registers.parts(reg.name))
    return result


def _tuples_defined(instr: Instr) -> list[Reg]:
    return [
        op
        for op in instr.operands[2:]
        if type(op) is Reg and op.is_def and op.is_implicit and "_sgpr" in op.name
    ]


def _scrambling(operands: list[Operand]) -> Step:
    def run(state: State) -> None:
        for operand in operands:
            scramble(state, operand, state.running)

    return run
