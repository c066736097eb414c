"""Remove the copy to EXEC that ends a block, by letting the operation before it write EXEC.

saved = COPY exec
result = S_AND saved, mask      becomes     saved = S_AND_SAVEEXEC mask
exec = COPY result

result = S_AND exec, mask       becomes     exec = S_AND exec, mask
exec = COPY killed result
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from pylower.isa.opcodes import Encoding, opcode
from pylower.isa.registers import Bank, physical_bank
from pylower.mir.model import KILLED, RENAMABLE, UNDEF, Instr, Operand, OperandError, Reg
from pylower.passes.optimize_exec_masking.view import BlockView, name_at, saveexec
from pylower.passes.workarounds import work_around

_COPY_TO_EXEC_WINDOW: Final = 5
_COPY_FROM_EXEC_WINDOW: Final = 25
_MOVES: Final = ("COPY", "S_MOV_B32", "S_MOV_B64")
_SAVEEXEC_FORMS: Final = {
    f"S_{stem}_B{bits}": f"S_{stem}_SAVEEXEC_B{bits}"
    for stem in ("AND", "OR", "XOR", "ANDN2", "ORN2", "NAND", "NOR", "XNOR")
    for bits in (32, 64)
}


class UnswappableError(Exception):
    """The copy of EXEC is not the first operand of an operation that does not commute."""


class _Chain(NamedTuple):
    """The positions of the three instructions, and the two registers that link them."""

    save: int
    operation: int
    install: int
    saved: str
    result: str


def fold_copy_to_exec(view: BlockView, end: int) -> None:
    """Fold the last copy to EXEC that stands shortly before position `end`."""
    instrs, exec_name = view.instrs, view.target.exec
    nearby = _backwards(end - 1, _COPY_TO_EXEC_WINDOW)
    install = next((at for at in nearby if _is_copy_to(instrs[at], exec_name)), None)
    if install is None:
        return
    nearby = _backwards(install, _COPY_FROM_EXEC_WINDOW + 1)
    save = next((at for at in nearby if _is_copy_from(instrs[at], exec_name)), None)
    if save is None:
        _write_exec_directly(view, install)
    elif save == install:
        if _derails_llvm(view, install):
            work_around("oem-exec-self-copy")
    elif chain := _find_chain(view, save, install):
        _form_saveexec(view, chain)


def _backwards(start: int, count: int) -> range:
    return range(start, max(start - count, -1), -1)


def _is_copy_to(instr: Instr, name: str) -> bool:
    return instr.opcode in _MOVES and name_at(instr, 0) == name and bool(name_at(instr, 1))


def _is_copy_from(instr: Instr, name: str) -> bool:
    return instr.opcode in _MOVES and name_at(instr, 1) == name


def _derails_llvm(view: BlockView, self_copy: int) -> bool:
    """Whether LLVM, scanning on from this copy to find it again, is not stopped in time."""
    name = view.target.exec
    for instr in view.instrs[self_copy + 1 :]:
        if view.mentions(instr, name) or view.writes(instr, name):
            return _combines_exec_into(view, instr, name)
    return True


def _write_exec_directly(view: BlockView, install: int) -> None:
    source = view.instrs[install].reg(1)
    if install == 0 or not source.flags & KILLED:
        return
    operation = view.instrs[install - 1]
    if not (_combines_exec_into(view, operation, source.name) and view.can_erase(install)):
        return
    if view.writes(view.instrs[install], source.name) and view.is_live_after(install, source.name):
        work_around("oem-erases-implicit-def")  # The copy kills its source, and revives it.
        return
    operation.operands[0] = _renamed(operation.reg(0), view.target.exec)
    view.replace({install: ()})


def _combines_exec_into(view: BlockView, instr: Instr, name: str) -> bool:
    return (
        instr.opcode in _SAVEEXEC_FORMS
        and name_at(instr, 0) == name
        and view.target.exec in (name_at(instr, 1), name_at(instr, 2))
    )


def _find_chain(view: BlockView, save: int, install: int) -> _Chain | None:
    """LLVM's conditions: one operation, the first reader of `saved`, is all that makes `result`."""
    instrs = view.instrs
    saved, result = instrs[save].reg(0).name, instrs[install].reg(1).name
    if view.is_listed_live_out(result):
        return None
    writers = [at for at in range(save + 1, install) if view.writes(instrs[at], result)]
    if len(writers) != 1:
        return None
    operation = writers[0]
    if (
        instrs[operation].opcode in _SAVEEXEC_FORMS
        and view.mentions(instrs[operation], saved)
        and not any(view.mentions(instr, saved) for instr in instrs[save + 1 : operation])
        and not any(view.mentions(i, view.target.exec) for i in instrs[operation + 1 : install])
    ):
        return _Chain(save, operation, install, saved, result)
    return None


def _form_saveexec(view: BlockView, chain: _Chain) -> None:
    operation = view.instrs[chain.operation]
    mask = _other_operand(operation, chain.saved)
    if chain.saved == view.target.exec:
        return  # Descriptions of the hardware differ on what a SAVEEXEC into EXEC leaves there.
    hazards = [*_operand_hazards(view, chain, mask), *_hazards_around(view, chain)]
    for hazard in hazards:
        work_around(hazard)
    if hazards or not view.can_erase(chain.save, chain.operation, chain.install):
        return
    if type(mask) is not Reg:
        work_around("oem-saveexec-immediate")
    elif mask.flags & UNDEF:
        work_around("oem-saveexec-drops-undef")
    for reader in view.instrs[chain.operation + 1 : chain.install]:
        reader.operands = [
            _renamed(op, view.target.exec) if type(op) is Reg and op.name == chain.result else op
            for op in reader.operands
        ]
    fused = saveexec(_SAVEEXEC_FORMS[operation.opcode], chain.saved, mask, operation)
    view.replace({chain.save: (), chain.operation: (fused,), chain.install: ()})


def _other_operand(operation: Instr, saved: str) -> Operand:
    if len(operation.operands) < 3:
        raise OperandError(operation, f"{operation.opcode} needs two source operands")
    if name_at(operation, 1) == saved:
        return operation.operands[2]
    if not opcode(operation.opcode).is_commutable:
        raise UnswappableError
    return operation.operands[1]


def _operand_hazards(view: BlockView, chain: _Chain, mask: Operand) -> Iterator[str]:
    """Why the SAVEEXEC form would not compute what the operation does."""
    operation = view.instrs[chain.operation]
    sources = (name_at(operation, 1), name_at(operation, 2))
    if name_at(operation, 0) != chain.result or chain.saved not in sources:
        yield "oem-saveexec-other-width"
    elif type(mask) is Reg and mask.name == chain.saved:
        yield "oem-saveexec-repeated-operand"
    elif not opcode(operation.opcode).is_commutable:
        yield "oem-saveexec-negates-exec"


def _hazards_around(view: BlockView, chain: _Chain) -> Iterator[str]:
    """Why saving EXEC later, setting it earlier and never writing `result` would show."""
    before = view.instrs[chain.save + 1 : chain.operation]
    after = view.instrs[chain.operation + 1 : chain.install]
    if any(view.writes(instr, view.target.exec) for instr in before):
        yield "oem-saveexec-exec-written-before"
    if any(view.writes(instr, chain.saved) for instr in before):
        yield "oem-saveexec-copy-overwritten"
    if any(view.writes(instr, view.target.exec) for instr in after):
        yield "oem-saveexec-exec-written-after"
    for instr in after:
        if _is_vector_copy(instr):
            yield "oem-saveexec-vector-copy"
        if view.reads(instr, chain.result):
            yield from _reader_hazards(view, instr, chain.result)
    if view.is_read_after(chain.install, chain.result):
        yield "oem-saveexec-result-read-later"
    elif view.is_live_after(chain.install, chain.result):
        yield "oem-saveexec-result-live-out"


def _is_vector_copy(instr: Instr) -> bool:
    """Such a copy obeys EXEC even if it has no operand that says so."""
    return instr.opcode == "COPY" and physical_bank(name_at(instr, 0)) is Bank.VECTOR


def _reader_hazards(view: BlockView, reader: Instr, result: str) -> Iterator[str]:
    """Why this reader of `result` cannot read EXEC instead."""
    others = Instr(reader.opcode, [reg for reg in reader.uses() if reg.name != result])
    if view.reads(others, result):
        yield "oem-saveexec-partial-reader"
    elif reader.opcode == "BUNDLE":
        yield "oem-saveexec-bundled-reader"
    elif _is_scalar_store(reader) and name_at(reader, 0) == result:
        yield "oem-saveexec-reader-class"


def _is_scalar_store(instr: Instr) -> bool:
    """Its data comes first, and has a class without EXEC."""
    described = opcode(instr.opcode)
    has_data = 0 in (described.index.get("sdata"), described.index.get("sdst"))
    return described.encoding is Encoding.SMEM and described.may_store and has_data


def _renamed(reg: Reg, name: str) -> Reg:
    return Reg(name, reg.flags & ~RENAMABLE)
