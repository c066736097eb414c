"""The instructions that open and close divergent regions, as pseudos or as EXEC arithmetic."""

from __future__ import annotations

from fuzz.generate import exec_writes, masks, values
from fuzz.generate.builder import Builder, Form
from fuzz.generate.draft import written
from fuzz.generate.scope import Join, Kind
from pylower.mir.model import DEF, IMPLICIT, Label, Operand, Reg


def _lowered(b: Builder) -> bool:
    return b.recipe.form is Form.LOWERED


def _terminator(b: Builder, result: Reg | Kind, stem: str, *operands: Operand) -> Reg:
    return b.define(result, b.target.mask_opcode(stem, "_term"), *operands)


def scalar_terminator(b: Builder) -> None:
    source = b.pick(Kind.SCALAR)
    if b.scope.scc is None and b.sometimes("scc-across-blocks", 0.5):
        b.offer(Kind.SCALAR, b.scalar_op(Kind.SCALAR, "S_XOR_B32_term", source, b.number()))
        b.hold_scc()
    else:
        b.offer(Kind.SCALAR, b.define(Kind.SCALAR, "S_MOV_B32_term", source))


def early_terminator(b: Builder) -> None:
    """Now and then, a terminator ahead of the pseudo that is about to end the block."""
    if b.sometimes("early-terminators", 0.06):
        b.offer(Kind.SCALAR, b.define(Kind.SCALAR, "S_MOV_B32_term", b.pick(Kind.SCALAR)))


def _other_terminators(b: Builder, saved: Reg) -> Reg:
    """The copies that PHI elimination leaves behind a terminator. Returns the mask's new home."""
    if b.sometimes("other-terminators", 0.25):
        scalar_terminator(b)
    if b.sometimes("other-terminators", 0.3):
        return _terminator(b, Kind.MASK, "S_MOV", saved)
    return saved


def _branch(b: Builder, opcode: str, join: Join, saved: Reg) -> Reg:
    """End the block of a region's pseudo, or of the EXEC write that stands for it."""
    pseudo = b.block.instrs[-1]
    saved = _other_terminators(b, saved)
    label = b.edge(join)
    if _lowered(b):
        b.emit(opcode, label)
    else:
        pseudo.operands.insert(len(pseudo.explicit()), label)
    return saved


def begin_if(b: Builder, condition: Reg, skip: Join, save_all: bool) -> Reg:
    """Returns the saved mask. With `save_all`, lowered code saves the whole of EXEC in it."""
    b.leave_block(clobbers_scc=True)
    if not _lowered(b):
        early_terminator(b)
        saved = _branch(b, "", skip, b.define(Kind.MASK, "SI_IF", condition))
        if b.recipe.after_if:
            b.recipe.after_if(b)
        return saved
    if b.sometimes("other-lowerings", 0.6):
        return _branch(b, "S_CBRANCH_EXECZ", skip, _narrow_in_place(b, condition, save_all))
    saved = b.define(Kind.MASK, "COPY", b.exec, b.exec.with_flags(IMPLICIT | DEF))
    taken = b.mask_op(Kind.MASK, "S_AND", saved, condition)
    if not save_all:
        saved = b.mask_op(Kind.MASK, "S_XOR", taken, saved)
    _terminator(b, b.exec, "S_MOV", taken)
    return _branch(b, "S_CBRANCH_EXECZ", skip, saved)


def _narrow_in_place(b: Builder, condition: Reg, save_all: bool) -> Reg:
    """The other ways to open a region: EXEC is the result of one operation."""
    shape = b.choices.below(6)
    if save_all or shape == 0:
        saved = narrow(b, condition)
        return saved if save_all else b.mask_op(Kind.MASK, "S_XOR", b.exec, saved)
    if shape >= 4:
        return _narrow_freely(b, condition)
    waiting = b.mask_op(Kind.MASK, "S_ANDN2", b.exec, condition)
    if shape == 1:
        _terminator(b, b.exec, "S_ANDN2", b.exec, waiting)
    else:
        stem, mask = ("S_AND", condition) if shape == 2 else ("S_XOR", waiting)
        _terminator(b, b.exec, stem, *b.choices.shuffled((b.exec, mask)))
    return waiting


def _narrow_freely(b: Builder, condition: Reg) -> Reg:
    steps = exec_writes.plan(b, condition)
    waiting = exec_writes.left_waiting(b, steps, b.exec)
    exec_writes.write(b, steps, ends_block=True)
    return waiting


def rejoin(b: Builder, saved: Reg) -> Reg:
    """Starts the block between the arms. Returns the mask that `begin_else` takes."""
    if not _lowered(b):
        if b.sometimes("copied-masks", 0.03):
            b.define(Kind.MASK, "COPY", saved)
        return saved
    b.scope.scc = None
    return b.define(Kind.MASK, b.target.mask_opcode("S_OR_SAVEEXEC"), saved)


def begin_else(b: Builder, saved: Reg, skip: Join) -> Reg:
    b.leave_block(clobbers_scc=True)
    if not _lowered(b):
        early_terminator(b)
        result = saved if b.sometimes("reused-masks", 0.5) else Kind.MASK
        return _branch(b, "", skip, b.define(result, "SI_ELSE", saved))
    done = b.mask_op(Kind.MASK, "S_AND", b.exec, saved)
    _terminator(b, b.exec, "S_XOR", b.exec, done)
    return _branch(b, "S_CBRANCH_EXECZ", skip, done)


def add_break(b: Builder, result: Reg | Kind, condition: Reg, mask: Reg) -> Reg:
    if not _lowered(b):
        return b.scalar_op(result, "SI_IF_BREAK", condition, mask)
    return b.mask_op(result, "S_OR", b.mask_op(Kind.MASK, "S_AND", b.exec, condition), mask)


def repeat(b: Builder, mask: Reg, header: Join) -> Reg:
    """Go round again while a lane is not in `mask`. Returns the mask to restore."""
    b.leave_block(clobbers_scc=True)
    if _lowered(b):
        _terminator(b, b.exec, "S_ANDN2", b.exec, mask)
    else:
        early_terminator(b)
        b.emit("SI_LOOP", mask)
    return _branch(b, "S_CBRANCH_EXECNZ", header, mask)


def end_region(b: Builder, saved: Reg, save_all: bool = False) -> None:
    """Restore the saved lanes, first thing in the current block."""
    b.scope.scc, copied = None, False
    while b.sometimes("copied-masks", 0.15 if copied else 0.4):
        saved, copied = b.define(Kind.MASK, "COPY", saved), True
    if not _lowered(b):
        b.emit("SI_END_CF", saved)
    elif copied:
        _terminator(b, b.exec, "S_OR", b.exec, saved)
        b.start_block()
    elif not b.sometimes("other-lowerings", 0.6):
        b.mask_op(b.exec, "S_OR", b.exec, saved)
    elif save_all:
        widen(b, saved)
    else:
        stem = b.choices.pick(("S_OR", "S_XOR"))
        b.mask_op(b.exec, stem, *b.choices.shuffled((b.exec, saved)))
    if b.sometimes("debug", 0.2):
        values.debug_value(b, saved)
    if b.sometimes("dense-algebra", 0.15) and b.has(Kind.MASK):
        masks.offer_algebra(b)
    if b.sometimes("exec-changes", 0.7):
        algebra_across_exec(b)


def narrow(b: Builder, condition: Reg) -> Reg:
    """Switch lanes off in the middle of a block. Returns the whole of the old EXEC."""
    b.release_scc()
    if b.choices.chance(0.5):
        return b.define(Kind.MASK, b.target.mask_opcode("S_AND_SAVEEXEC"), condition)
    saved = b.define(Kind.MASK, b.target.mask_opcode("S_MOV"), b.exec)
    b.mask_op(b.exec, "S_AND", *b.choices.shuffled((b.exec, condition)))
    return saved


def widen(b: Builder, saved: Reg, sets_scc: bool = False) -> None:
    """Put back a whole saved EXEC. A move leaves SCC as it is."""
    if sets_scc or b.choices.chance(0.3):
        b.mask_op(b.exec, "S_OR", b.exec, saved)
    else:
        b.define(b.exec, b.choices.pick((b.target.mask_opcode("S_MOV"), "COPY")), saved)


def algebra_across_exec(b: Builder) -> None:
    """Mask algebra whose steps see different lanes on. Pseudos allow that outside their regions."""
    if b.context.depth:
        return
    condition, saved = masks.new_mask(b), None

    def toggle() -> None:
        nonlocal saved
        if saved:
            widen(b, saved)
        saved = None if saved else narrow(b, condition)

    if b.choices.chance(0.6):
        toggle()
    b.offer(Kind.MASK, masks.algebra(b, midway=toggle))
    if saved:
        toggle()


def waterfall(b: Builder) -> None:
    """A loop that runs once for each distinct value of a small index."""
    index = b.define(Kind.VECTOR, "V_AND_B32_e32", 1, b.pick(Kind.VECTOR))
    b.release_scc()
    b.release_vcc()
    entry = b.define(Kind.MASK, b.target.mask_opcode("S_MOV"), b.exec)
    b.start_block()
    header = b.block.number
    first = b.define(b.register("sgpr_32"), "V_READFIRSTLANE_B32", index)
    same = b.define(Kind.MASK, "V_CMP_EQ_U32_e64", first, index)
    waiting = b.fresh(Kind.MASK)
    b.emit(b.target.mask_opcode("S_AND_SAVEEXEC"), written(waiting), same)
    if b.choices.chance(0.5):
        b.start_block()
    result = values.mix(b, Kind.VECTOR, first, b.pick(Kind.VECTOR))
    if b.choices.chance(0.5):
        b.observe(Kind.VECTOR, result)
    _terminator(b, b.exec, "S_XOR", b.exec, waiting)
    b.emit("S_CBRANCH_EXECNZ" if _lowered(b) else "SI_WATERFALL_LOOP", Label(header))
    b.block.successors.append(header)
    b.start_block()
    b.define(b.exec, b.target.mask_opcode("S_MOV"), entry)
    b.offer(Kind.VECTOR, result)
