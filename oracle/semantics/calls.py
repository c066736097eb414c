"""Calls and returns, and what the calling convention promises across them."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Final

from oracle.semantics import messages, unknown
from oracle.semantics.decoder import Decoder, Fields, instruction
from oracle.semantics.meaning import Preserved
from oracle.semantics.moves import in_parallel, scramble
from oracle.semantics.operands import STACK_POINTER, Constant, Operand, register
from oracle.semantics.registers import Word, word
from oracle.semantics.state import Ending, Site, State, Step, in_order
from oracle.semantics.value import Value
from pylower.isa.gpus import Gpu
from pylower.mir.model import UNDEF, Function, Instr, Opaque, Reg

RETURN_ADDRESS: Final = word("$sgpr30", False, 32), word("$sgpr31", False, 32)
_STACK: Final = register((word(STACK_POINTER, False, 32),))
_MOST_RESULTS: Final = 32
_NUMBERED: Final = re.compile(r"\$([sva])gpr(\d+)")
_SCRATCH_DESCRIPTORS: Final = ("$sgpr0_sgpr1_sgpr2_sgpr3", "$sgpr48_sgpr49_sgpr50_sgpr51")
_NOT_ARGUMENTS: Final = ("$exec", "$mode", "$flat_scr", *_SCRATCH_DESCRIPTORS)
_SPECIAL_INPUTS: Final = re.compile(r"\$sgpr\w+|\$vgpr31")
"""IR makes such a call only if its arguments all go in other registers."""
_SCRATCH_REGISTERS: Final = [
    *(word(f"$vgpr{n}", True, 32) for n in range(40)),
    *(word(f"$sgpr{n}", False, 32) for n in range(4, 30)),
    *(word(name, False, 32) for name in ("$vcc_lo", "$vcc_hi", "$m0")),
]


@cache
def is_callee_saved(name: str, convention: str, gpu: Gpu) -> bool | None:
    """Whether a callee must preserve a register; None where the releases disagree."""
    if not (found := _NUMBERED.fullmatch(name)):
        return False if name in ("$vcc_lo", "$vcc_hi", "$m0") else None
    bank, number = found[1], int(found[2])
    if bank == "v":
        return number >= 40 and number // 8 % 2 == 1
    if bank == "a":
        return gpu.has_gfx90a_insts and number >= 32
    if number < 4 or number in (30, 31):
        return None
    if convention == "amdgpu_gfx":
        return None if 32 < number < 35 else number < 33 or number >= 64
    return False if number < 30 else number < 40 or number // 8 % 2 == 0 or None


def _arguments(instr: Instr) -> list[Reg]:
    return [reg for reg in instr.uses() if not reg.name.startswith(_NOT_ARGUMENTS)]


def returned_registers(instr: Instr) -> list[Reg]:
    """What a return passes on. Its own operand, if it has one, is only where it goes."""
    takes_address = instr.opcode.startswith("S_SETPC")
    return [reg for reg in _arguments(instr) if reg.is_implicit or not takes_address]


def _labelled(d: Decoder, regs: Sequence[Reg]) -> list[tuple[str, Operand]]:
    return [
        (f"word {n} of {reg.name}" if d.width(reg) > 32 else reg.name, each)
        for reg in regs
        for n, each in enumerate(d.words(reg))
    ]


def passing_on(
    key: str, where: str, operands: Sequence[tuple[str, Operand]], *, by_lane: bool = False
) -> Step:
    """Each active lane is seen with its vector operands, and the wave with the scalar ones."""
    vectors = [(label, each) for label, each in operands if each.per_lane or by_lane]
    scalars = [(label, each) for label, each in operands if not (each.per_lane or by_lane)]
    of_lanes = Site(key, where, [label for label, _ in vectors], channel=key, protected=False)
    of_wave = Site(key, where, [label for label, _ in scalars], per_lane=False, channel=key)

    def run(state: State) -> None:
        if vectors or key != "end":  # After S_ENDPGM nobody sees EXEC.
            state.observe(of_lanes, state.acting(False, 1), [v.read(state) for _, v in vectors])
        if scalars:
            state.observe(of_wave, state.running, [s.read(state) for _, s in scalars])

    return run


@instruction("S_ENDPGM S_ENDPGM_SAVED S_ENDPGM_ORDERED_PS_DONE")
def end_program(d: Decoder, f: Fields) -> Step:
    operands = _labelled(d, _arguments(f.instr))
    seen = passing_on("end", d.where(f.instr), operands, by_lane=d.meaning.illegal_copies)
    return in_order(seen, lambda state: state.end(state.running, Ending.RETURNED))


@instruction("SI_RETURN SI_RETURN_TO_EPILOG S_SETPC_B64_return S_SETPC_B64")
def decode_return(d: Decoder, f: Fields) -> Step:
    instr, agreed = f.instr, d.meaning.returned
    is_jump = instr.opcode == "S_SETPC_B64_return" and Preserved.SGPRS in d.meaning.preserved
    target = d.operand(instr.reg(0).with_flags(remove=UNDEF), 64) if is_jump else None
    regs = returned_registers(instr) if agreed is None else agreed
    to_caller = instr.opcode in ("SI_RETURN", "S_SETPC_B64_return")  # The others get no epilogue.
    return returning(d, d.where(instr), regs, to_caller, target)


def returning(
    d: Decoder, where: str, regs: Sequence[Reg], to_caller: bool, target: Operand | None = None
) -> Step:
    seen = passing_on("return", where, _labelled(d, regs))
    results = {each for reg in regs for each in d.physical_words(reg)}
    convention, gpu, preserved = d.fn.calling_convention, d.target.gpu, d.meaning.preserved
    if _has_only_known_callers(d.fn):
        preserved &= Preserved.INACTIVE_LANES

    def run(state: State) -> None:
        if not state.call_depth:
            seen(state)
            if to_caller:
                _check_caller(state, where, convention, gpu, preserved, results, target)
        state.leave()

    return run


def _has_only_known_callers(fn: Function) -> bool:
    """Such a function may save nothing, since its callers are told what it clobbers."""
    header = fn.ir.functions.get(fn.ir_name or fn.name) if fn.ir else None
    is_local = header is not None and header.linkage in ("internal", "private")
    return is_local and "norecurse" in fn.attributes


def _check_caller(
    state: State,
    where: str,
    convention: str,
    gpu: Gpu,
    preserved: Preserved,
    results: set[Word],
    target: Operand | None,
) -> None:
    """Record each thing of the caller's that is not as it was. A candidate may add none."""

    def compare(label: str, words: Sequence[Word], now: Value, lanes: Value) -> None:
        then = register(tuple(words)).initial(state)
        if not (changed := (now.frozen.ne(then.frozen) | now.is_undefined) & lanes).is_zero:
            site = Site(label, where, [label], words[0].per_lane, label, breach=tuple(words))
            state.observe(site, changed, [then, now])

    if not state.meaning.is_candidate:
        is_lost = _STACK.read_all(state).is_undefined
        state.drop(is_lost, "returns with an undefined stack pointer")
    inactive = ~state.launched.inverse_ballot() & state.running
    for each in state.registers.written():
        bank = Preserved.VGPRS if each.per_lane else Preserved.SGPRS
        saved = bank in preserved and each not in results
        now = register((each,)).read_all
        if each.name == "$mode" or (saved and is_callee_saved(each.name, convention, gpu)):
            compare(f"the caller's {each.name}", [each], now(state), state.running)
        elif each.name.startswith("$vgpr") and Preserved.INACTIVE_LANES in preserved:
            compare(f"the caller's inactive lanes of {each.name}", [each], now(state), inactive)
    if target:
        compare("the return address", RETURN_ADDRESS, target.read(state), state.running)


def _conventions_of_callee(d: Decoder, call: Instr) -> Sequence[str]:
    """Those that the call's register mask may stand for. None if it may be the callee's own, which
    preserves all that the callee happens to leave alone. A log cuts every mask short."""
    texts = [op.text for op in call.operands if isinstance(op, Opaque)]
    if any(text.startswith("CustomRegMask") for text in texts):
        return ()
    if not any(text.startswith("<regmask") for text in texts):
        return ["amdgpu_gfx" * any("csr_" in text and "gfx" in text for text in texts)]
    if not (names := [d.symbols.spelling(Opaque(text))[1:] for text in texts if text[0] == "@"]):
        return "", "amdgpu_gfx"
    callee = d.fn.ir.functions.get(names[0]) if d.fn.ir else None
    return [callee.calling_convention] if callee and not callee.body else ()


def leave_module(state: State, where: str, address: Value) -> Value:
    """Call a function whose code is not at hand. Gives how many such calls came before."""
    site = Site("call", where, ["the callee's address"], per_lane=False)
    messages.announce(state, site, [address], acquires=True)
    return state.count("call", state.running)


def result_of(state: State, turn: Value, number: int, per_lane: bool, width: int) -> Value:
    place = [turn, state.constant(number), *[state.lane] * per_lane]
    return state.uninterpreted("call", place, width)


def _unknown_callee(d: Decoder, f: Fields, address: Operand) -> Step:
    """It is seen with its arguments, returns hashes, and clobbers all that it may."""
    instr, where = f.instr, d.where(f.instr)
    regs = [reg for reg in _arguments(instr) if reg.is_implicit]
    is_hidden = _SPECIAL_INPUTS.fullmatch if d.meaning.from_ir else lambda name: False
    arguments = _labelled(d, [reg for reg in regs if not is_hidden(reg.name)])
    seen = passing_on("call", where, arguments)
    results = [e for reg in instr.defs() if reg.is_implicit for e in d.words(reg) if e.width > 1]
    conventions, gpu = _conventions_of_callee(d, instr), d.target.gpu

    def run(state: State) -> None:
        seen(state)
        turn = leave_module(state, where, state.first_lane(address.read(state)))
        clobbered = dict.fromkeys([*_SCRATCH_REGISTERS, *state.registers.written()])
        for each in clobbered if conventions else ():
            if all(is_callee_saved(each.name, name, gpu) is False for name in conventions):
                scramble(state, register((each,)), state.active if each.per_lane else state.running)
        unknown.clobber_scc(state)
        for number, result in enumerate(results):
            result.write(state, result_of(state, turn, number, result.per_lane, result.width))

    return run


def _calling(d: Decoder, address: Operand, known: Step, otherwise: Step, *, tail: bool) -> Step:
    """Run the callee where the module has it, after `known`."""
    functions = d.symbols.functions

    def run(state: State) -> None:
        rest = state.running
        target = state.decide(address.read(state))
        for number, waves in state.cases(target, state.running) if functions else ():
            if number in functions:
                callee = functions[number]
                state.in_waves(waves, in_order(known, lambda s: s.call(callee, tail)))  # noqa: B023
                rest &= ~waves
        state.in_waves(rest & state.running, otherwise)

    return run


@instruction("SI_CALL SI_CALL_ISEL S_SWAPPC_B64")
def call(d: Decoder, f: Fields) -> Step:
    links = f.opcode.operation != "SI_CALL_ISEL"
    address, link = d.operand(f.instr.operands[links], 64), d.operand(f.instr.reg(0), 64)

    def set_link(state: State) -> None:
        if links:
            scramble(state, link, state.running)

    otherwise = in_order(_unknown_callee(d, f, address), set_link)
    return _calling(d, address, set_link, otherwise, tail=False)


def _after_tail_call(d: Decoder, f: Fields) -> Step:
    """To IR it is a call and a return. The caller's results are those of the callee."""
    if not d.meaning.from_ir:
        return lambda state: state.leave()
    results = _labelled(d, [Reg(f"$vgpr{n}") for n in range(len(d.meaning.returned or ()))])
    seen = passing_on("return", d.where(f.instr), results)

    def run(state: State) -> None:
        turn = state.registers.read((word("count of call", True, 32),), state.running) - 1
        for number in range(_MOST_RESULTS if state.call_depth else len(results)):
            value = result_of(state, turn, number, True, 32)
            register((word(f"$vgpr{number}", True, 32),)).write(state, value)
        if not state.call_depth:
            seen(state)
        state.leave()

    return run


@instruction("SI_CS_CHAIN_TC_W32 SI_CS_CHAIN_TC_W64")
def chain_call(d: Decoder, f: Fields) -> Step:
    """It sets EXEC first. A lane that comes on has no arguments."""
    mask = d.mask(f.instr.operands[3])
    vectors = [each for _, each in _labelled(d, _arguments(f.instr)) if each.per_lane]

    def set_exec(state: State) -> None:
        for each in vectors:
            scramble(state, each, ~state.active & state.running)
        state.set_exec(state.first_lane(mask.read(state)))

    return in_order(set_exec, tail_call(d, f))


@instruction("SI_TCRETURN SI_TCRETURN_GFX SI_TCRETURN_CHAIN")
def tail_call(d: Decoder, f: Fields) -> Step:
    address = d.operand(f.instr.operands[0], 64)
    otherwise = in_order(_unknown_callee(d, f, address), _after_tail_call(d, f))
    stack, entered_with = d.operand(Reg(STACK_POINTER)), d.symbols.stack_pointer

    def pop_frame(state: State) -> None:
        if entered_with is not None:
            stack.write(state, state.constant(entered_with))

    return _calling(d, address, pop_frame, otherwise, tail=True)


@instruction("S_GETPC_B64")
def get_pc(d: Decoder, f: Fields) -> Step:
    result, pc = d.operand(f.instr.reg(0), 64), d.symbols.pc
    return lambda state: result.write(state, state.constant(pc, 64))


@instruction("SI_PC_ADD_REL_OFFSET SI_PC_ADD_REL_OFFSET64")
def pc_relative_address(d: Decoder, f: Fields) -> Step:
    result, address = d.operand(f.instr.reg(0), 64), d.symbols.target_of(f.instr.explicit()[1:])
    return in_order(
        in_parallel([(result, Constant(address, 64))]), unknown.clobber_scc_if_defined(f.instr)
    )


@instruction("GET_GROUPSTATICSIZE")
def group_static_size(d: Decoder, f: Fields) -> Step:
    result, size = d.operand(f.instr.reg(0)), d.symbols.lds_size
    if size is None:
        return lambda state: scramble(state, result, state.running)
    return lambda state: result.write(state, state.constant(size))
