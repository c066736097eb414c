"""The sequences that change EXEC, each with every operator and operand order, and their misses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

from fuzz.generate.exec_masking.compares import compare
from fuzz.generate.exec_masking.machine import (
    INLINE_CONSTANTS,
    VALUELESS,
    Machine,
    enclosing,
    saveexec_op,
    scalar_move,
    scalar_op,
    use,
)
from pylower.isa.opcodes import opcode
from pylower.isa.registers import parts
from pylower.mir.model import DEF, IMPLICIT, UNDEF, Instr, Operand, Reg

_COMMUTING: Final = ("S_OR", "S_XOR", "S_NAND", "S_NOR", "S_XNOR")
_NEGATING: Final = ("S_ANDN2", "S_ORN2")
_MOVES: Final = ("COPY", "S_MOV_B32", "S_MOV_B64")
# The value of one operand for which the other does not matter.
_ABSORBING: Final = {"AND": 0, "NAND": 0, "OR": -1, "NOR": -1}


@dataclass(slots=True)
class Pattern:
    steps: list[Instr]
    condition: str
    """The mask that is combined with EXEC."""
    masks: list[str]
    """The wave-sized registers that link the steps."""
    results: tuple[str, ...] = ()
    """Those of them whose definitions the pass may move or remove."""


def through_copies(machine: Machine, saved: str) -> Pattern:
    """What SI_IF lowers to: copy EXEC, combine the copy with a mask, and copy the result back."""
    choices = machine.choices
    result = _other_temporary(machine, saved)
    mask, steps = _condition(machine, saved, result)
    save = machine.copy(saved, machine.exec)
    if choices.chance(0.6):
        save.operands.append(Reg(machine.exec, IMPLICIT | DEF))
    steps.insert(0 if choices.chance(0.2) else len(steps), save)
    steps.append(_either_order(machine, _operator(machine), result, saved, mask))
    if choices.chance(0.4):
        steps.append(_either_order(machine, "S_XOR", saved, result, saved))
    steps.append(machine.copy(machine.exec, result))
    return Pattern(steps, mask, [result, saved, mask], (result, saved))


def direct(machine: Machine) -> Pattern:
    """Combine EXEC itself with a mask, and copy the result back."""
    result = machine.choices.pick(machine.temporaries)
    mask, steps = _condition(machine, result)
    steps.append(_either_order(machine, _operator(machine), result, machine.exec, mask))
    steps.append(machine.copy(machine.exec, result))
    return Pattern(steps, mask, [result, mask])


def with_saveexec(machine: Machine, saved: str) -> Pattern:
    mask, steps = _condition(machine, saved)
    steps.append(saveexec_op(_operator(machine), saved, use(mask)))
    if machine.choices.chance(0.3):
        steps.append(_either_order(machine, "S_XOR", saved, machine.exec, saved))
    return Pattern(steps, mask, [mask, saved])


def switch_sides(machine: Machine, waiting: str) -> Pattern:
    """What SI_ELSE lowers to. `waiting` holds the other side's lanes, and then this side's."""
    choices = machine.choices
    steps = []
    source = waiting
    if choices.chance(0.3):
        source = choices.pick(machine.temporaries)
        steps.append(machine.copy(source, waiting))
    steps.append(saveexec_op(_operator(machine, "S_OR", 0.1), waiting, use(source)))
    if choices.chance(0.2):
        steps.append(_either_order(machine, "S_AND", waiting, machine.exec, waiting))
    flip = _operator(machine, "S_XOR", 0.1)
    steps.append(_either_order(machine, flip, machine.exec, machine.exec, waiting))
    return Pattern(steps, source, [waiting, source])


def mutate(machine: Machine, pattern: Pattern) -> None:
    """Perhaps change one step's operand, width or implicit operands."""
    pick = machine.choices.pick
    scalar = [step for step in pattern.steps if not opcode(step.opcode).is_valu]
    if machine.sometimes("stray-operands", 0.25):
        _replace_operand(machine, pick(scalar), pick([*pattern.masks, machine.exec]))
    if machine.sometimes("other-widths", 0.04):
        _change_width(machine, pick(scalar))
    if machine.sometimes("immediates", 0.06):
        _use_immediate(machine, pick(scalar))
    if machine.sometimes("implicit-operands", 0.2):
        _add_implicit(machine, pattern)
    for step in scalar if "tuple-operands" in machine.features else ():
        if opcode(step.opcode).operation in _MOVES and machine.choices.chance(0.6):
            _list_tuple(machine, step, pattern.masks[0], 0.8)
    if machine.sometimes("implicit-operands", 0.1):
        _make_implicit(machine, pick(scalar), pick(machine.temporaries))


def forget_operand(machine: Machine, pattern: Pattern) -> None:
    """Make the condition, or a source of its compare, `undef`, under an EXEC that ignores it."""
    operation = next(step for step in pattern.steps if "$scc" in opcode(step.opcode).implicit_defs)
    absorbing = _ABSORBING.get(operation.opcode.split("_")[1])
    if absorbing is None:
        return
    if opcode(pattern.steps[0].opcode).is_valu and machine.choices.chance(0.3):
        step, candidates = pattern.steps[0], _sources(pattern.steps[0])
    else:
        step = operation
        candidates = [at for at in _sources(step) if step.reg(at).name == pattern.condition]
    for index in candidates[:1]:
        step.operands[index] = Reg(step.reg(index).name, UNDEF)
    pattern.steps.insert(0, scalar_move(machine.exec, absorbing))


def _operator(machine: Machine, usual: str = "S_AND", unusual: float = 0.3) -> str:
    if machine.sometimes("all-operators", unusual):
        return machine.choices.pick((*_COMMUTING, "S_AND"))
    if machine.sometimes("negating-operators", unusual / 2):
        return machine.choices.pick(_NEGATING)
    return usual


def _either_order(machine: Machine, stem: str, result: str, left: str, right: str) -> Instr:
    if machine.choices.chance(0.4):
        left, right = right, left
    return scalar_op(stem, result, use(left), use(right))


def _other_temporary(machine: Machine, taken: str) -> str:
    """A temporary that is rarely the one already `taken`."""
    name = machine.choices.pick(machine.temporaries)
    if name == taken and not machine.choices.chance(0.7):
        return machine.temporaries[machine.temporaries.index(name) - 1]
    return name


def _condition(machine: Machine, saved: str, *others: str) -> tuple[str, list[Instr]]:
    """A mask and the compare, if any, that makes it. An input has bits in inactive lanes too."""
    choices = machine.choices
    if choices.chance(0.15):
        return choices.pick(machine.inputs), []
    mask = choices.pick(machine.temporaries)
    if choices.chance(0.3):
        mask = machine.target.vcc
    if mask == saved and not machine.sometimes("stray-operands", 0.3):
        mask = machine.temporaries[machine.temporaries.index(mask) - 1]
    return mask, [compare(machine, mask, (mask, saved, *others, machine.exec))]


def _sources(step: Instr) -> list[int]:
    return [
        index
        for index, operand in enumerate(step.operands)
        if type(operand) is Reg and not operand.flags
    ]


def _replace_operand(machine: Machine, step: Instr, name: str) -> None:
    index = machine.choices.pick([*_sources(step), 0])
    # What a SAVEEXEC into EXEC itself leaves there differs between descriptions of the hardware.
    if index or name != machine.exec or not opcode(step.opcode).is_saveexec:
        step.operands[index] = Reg(name, 0 if index else DEF)


def _make_implicit(machine: Machine, step: Instr, name: str) -> None:
    """Put another register in an operand's place. The step still lists the old one."""
    index = machine.choices.pick([0, *_sources(step)])
    old = step.reg(index).name
    if len(parts(old)) == len(parts(name)) and old != name:
        step.operands[index] = Reg(name, 0 if index else DEF)
        step.operands += [Reg(old, IMPLICIT), *([] if index else [Reg(old, IMPLICIT | DEF)])]


def _use_immediate(machine: Machine, step: Instr) -> None:
    if step.opcode == "COPY":
        step.opcode = f"S_MOV_B{32 * len(parts(step.reg(0).name))}"
    constant = machine.choices.pick((*INLINE_CONSTANTS, 0x55555555, 0xFF00))
    step.operands[machine.choices.pick(_sources(step))] = constant


def _change_width(machine: Machine, step: Instr) -> None:
    """Work on one half of each mask in wave64, or on the pairs around them in wave32."""
    half = machine.choices.below(2)
    old = step.explicit()
    new: list[Operand] = []
    for operand in old:
        if type(operand) is not Reg:
            return
        name = parts(operand.name)[half] if machine.words == 2 else enclosing(operand.name, 2)
        if name == operand.name or opcode(step.opcode).is_saveexec:
            return
        new.append(Reg(name, operand.flags))
    step.operands[: len(old)] = new
    if step.opcode != "COPY":
        step.opcode = step.opcode[:-2] + ("32" if machine.words == 2 else "64")


def _add_implicit(machine: Machine, pattern: Pattern) -> None:
    """As allocation leaves them: a use of some tuple, a definition of it, or both."""
    choices = machine.choices
    position = choices.below(len(pattern.steps))
    step = pattern.steps[position]
    if choices.chance(0.06):
        # A definition alone gives no value, so its reader must not be observed.
        step.operands.append(Reg(VALUELESS, IMPLICIT | DEF))
        reader = Instr("S_NOP", [0, Reg(choices.pick(parts(VALUELESS)), IMPLICIT)])
        pattern.steps.insert(choices.between(position + 1, len(pattern.steps)), reader)
        return
    _list_tuple(machine, step, choices.pick(pattern.masks), 0.5)


def _list_tuple(machine: Machine, step: Instr, name: str, defines: float) -> None:
    wider = enclosing(name, machine.choices.pick((2, 4)))
    if wider.startswith("$vcc") and opcode(step.opcode).is_valu:
        return  # It would count against the constant bus.
    step.operands.append(Reg(wider, IMPLICIT))
    if machine.choices.chance(defines):
        step.operands.append(Reg(wider, IMPLICIT | DEF))
