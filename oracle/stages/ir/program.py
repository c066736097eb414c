"""Turns a function into steps, with one list for each block.

Each block has a hidden mask of the lanes that wait for it. A terminator adds its lanes to those of
its successors, and gives them their `phi` values. The wave then goes to the next block in `Order`
for which a lane waits, with those lanes on. All returns meet in one last block.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Final

from oracle.semantics.floats import Mode
from oracle.semantics.ir import accesses, pointers, promises
from oracle.semantics.ir.decode import decode
from oracle.semantics.ir.floating import with_flags
from oracle.semantics.ir.leaves import leaves_of
from oracle.semantics.ir.operation import OWN_LANES, Context, Lanes, Operation, in_lanes
from oracle.semantics.ir.scalars import Leaves, Scalar, settled
from oracle.semantics.meaning import Meaning
from oracle.semantics.state import State, Step, UnsupportedError, nothing
from oracle.semantics.value import Value, whole_quads
from oracle.stages.convention import Convention
from oracle.stages.convention.signature import pointee
from oracle.stages.convention.variables import reached_from
from oracle.stages.entry import init_exec, mode_of
from oracle.stages.frames import Frame, Layout
from oracle.stages.ir import passing
from oracle.stages.ir.order import Order
from oracle.stages.ir.uses import Uses, has_effects
from oracle.stages.ir.values import Operands, Reader, Slot
from oracle.stages.program import Code, Program
from oracle.stages.symbols import Module
from pylower.ir import model as ir
from pylower.ir.layout import align_up
from pylower.ir.metadata import source_line
from pylower.ir.printer import print_instruction
from pylower.ir.types import FloatType, Type, scalar
from pylower.ir.values import InlineAsm, Int, Local, NodeRef
from pylower.ir.values import Value as IrValue
from pylower.mir.model import Block, Instr

EXIT: Final = "the return"
"""The name of the last block."""
_GUARD_BYTES: Final = 64
_FLAG_ATTRIBUTES: Final = {
    "no-nans-fp-math": ("nnan",),
    "no-infs-fp-math": ("ninf",),
    "no-signed-zeros-fp-math": ("nsz",),
    "approx-func-fp-math": ("afn",),
    "unsafe-fp-math": ("reassoc", "nsz", "arcp", "contract", "afn"),
}


def load(
    module: ir.Module,
    fn: ir.Function,
    convention: Convention,
    meaning: Meaning,
    symbols: Module,
    flags: frozenset[str] = frozenset(),
) -> Program:
    """`fn` is the convention's function at any stage of its IR. `flags` are the fast-math flags
    that llc's options give to every instruction. Raises `UnsupportedError`."""
    machine = convention.machine
    stated = convention.selected.attributes
    flags = flags.union(*(f for name, f in _FLAG_ATTRIBUTES.items() if stated.get(name) == "true"))
    frame = Frame(replace(machine, blocks=[]), Layout())
    context = Context(module, machine.target, meaning, Mode(mode_of(machine)), flags, frame.base)
    context.inputs = convention.inputs
    compiled = set(reached_from(convention.lowered, convention.selected))
    bodies = [
        name
        for name in [fn.name, *reached_from(module, fn)]
        if module.defines(name) and (name in symbols.functions or name not in compiled)
    ]

    @cache
    def program_for(key: str) -> Program:
        """A callee's key has its depth, the branch that it is called in, and its name."""
        depth, branch, name = key.split("\n", 2)
        own = module.functions[name] if int(depth) else fn
        loader = _Loader(context, own, convention, symbols, bodies, int(depth), branch)
        codes = loader.codes()
        shell = replace(machine, blocks=[code.block for code in codes], classes={})
        shell.blocks[0].instrs += filter(None, [init_exec(machine)])
        size = sum(len(code.steps) for code in codes)
        return Program(shell, meaning, frame, symbols, codes, size, context.doubts, program_for)

    return program_for(f"0\n\n{fn.name}")


class _Loader:
    def __init__(
        self,
        context: Context,
        fn: ir.Function,
        convention: Convention,
        symbols: Module,
        bodies: Sequence[str],
        depth: int,
        branch: str,
    ) -> None:
        """`bodies` names the functions that a call runs."""
        self._fn, self._convention, self._symbols = fn, convention, symbols
        self._bodies, self._depth, self._branch = bodies, depth, branch
        self._context = _for_callee(context, fn) if depth else context
        self._operands, self._uses = Operands(context, symbols, depth), Uses(fn)
        self._blocks = {block.name: block for block in fn.blocks}
        successors = {name: self._successors(block) for name, block in self._blocks.items()}
        self._order = order = Order(fn.blocks[0].name, successors | {EXIT: []})
        blocks = [self._blocks.get(name, ir.Block(EXIT)) for name in order.names]
        busy = {n for n, block in enumerate(blocks) if any(map(has_effects, block.instructions))}
        self._unordered = order.unordered(busy)
        self._result = self._passed("result", depth, fn.result)
        is_uniform = [convention.is_kernel or "inreg" in p.attributes for p in fn.parameters]
        self._uniform = {
            p.name for p, u in zip(fn.parameters, is_uniform, strict=True) if u and not depth
        }

    @staticmethod
    def _successors(block: ir.Block) -> list[str]:
        return [EXIT] if block.instructions[-1].opcode == "ret" else block.successors

    def _passed(self, name: str, depth: int, type_: Type) -> Slot:
        return Slot(f"%{name} at depth {depth}", leaves_of(type_, self._context.module.layout))

    def _waiting(self, place: int) -> str:
        return f"lanes that wait at {place} at depth {self._depth}"

    def codes(self) -> list[Code]:
        return [self._code(place, name) for place, name in enumerate(self._order.names)]

    def _code(self, place: int, name: str) -> Code:
        code, waiting = Code(Block(place, name=name), [], []), self._waiting(place)
        code.block.successors = self._order.edges[place]
        code.add(self._enter() if not place else lambda state: state.put(waiting, state.exec & 0))
        if name == EXIT:
            code.add(self._leave())
            return code
        for instr in self._blocks[name].instructions:
            shown = Instr(
                print_instruction(instr).strip().partition(", !")[0], location=self._source(instr)
            )
            code.block.instrs.append(shown)
            code.add(self._step(self._operation(instr, place), place), shown)
        code.add(self._move_on(self._order.following(place)))
        return code

    def _source(self, instr: ir.Instruction) -> str:
        module, node = self._context.module, instr.metadata.get("dbg")
        is_known = not isinstance(node, NodeRef) or node.number in module.metadata
        found = source_line(module, node) if is_known else None
        return f"{found.file}:{found.line}" if found else ""

    def _operation(self, instr: ir.Instruction, place: int) -> Operation:
        uses, block, name = self._uses, self._order.names[place], instr.callee_name or instr.opcode
        where = f"%{instr.result} = {name}" if instr.result else name
        where += f" in %{block}" + (f" of @{self._fn.name}" if self._depth else "")
        op = Operation(self._context, instr, name, where, uses.lanes(instr))
        op.may_part, op.aliasing = (
            self._order.is_in_cycle(place, irreducible=True),
            uses.aliasing(instr),
        )
        own = f"{self._depth}:{place}" if place in self._unordered or op.may_part else ""
        op.branch = " ".join(filter(None, [self._branch, own]))
        if isinstance(scalar(instr.type), FloatType):
            op.may_fuse = op.has("contract") and uses.may_fuse(instr)
            op.may_regroup = op.has("reassoc") and uses.may_regroup(instr)
        return op

    def _plain(self, opcode: str, type_: Type, where: str) -> Operation:
        """An operation that stands for no instruction."""
        instr = ir.Instruction(opcode, type=type_, operands=[Local(type_, "")])
        return Operation(self._context, instr, opcode, where)

    # Entry and exit.

    def _enter(self) -> Step:
        readers: list[tuple[Slot, Reader]] = []
        places = () if self._depth else self._convention.parameters_of(self._fn)
        for number, parameter in enumerate(self._fn.parameters):
            op = self._plain("load", parameter.type, f"%{parameter.name} of @{self._fn.name}")
            if self._depth:
                read = self._callees_argument(op, parameter, number)
            else:
                read = partial(passing.argument, op, parameter=parameter, place=places[number])
            readers.append((self._operands.slot(Local(parameter.type, parameter.name)), read))

        def run(state: State) -> None:
            for slot, read in readers:
                slot.write(state, read(state), state.active if self._depth else state.running)

        return run

    def _callees_argument(self, op: Operation, parameter: ir.Parameter, number: int) -> Reader:
        read = self._passed(f"argument {number}", self._depth, parameter.type).read
        if "byval" not in parameter.attributes:
            return _checked(read, promises.of_value(op, parameter.type, parameter.attributes))
        type_, alignment = pointee(parameter, "byval")
        place = self._allocate(self._context.module.layout.alloc_size(type_), alignment or 16)
        copy = replace(
            op, instr=ir.Instruction("call", operands=[op.instr.operands[0]] * 2), name="memmove"
        )

        def copied(state: State) -> Leaves:
            own = [pointers.pointer_to(state, place, 5, 32)]
            accesses.copy(copy, state, own, read(state), [Scalar(state.constant(len(place)))], ())
            return own

        return copied

    def _leave(self) -> Step:
        if self._depth:
            return lambda state: state.leave()
        op, convention = self._plain("ret", self._fn.result, "the return"), self._convention
        return lambda state: passing.give_result(op, state, convention, self._result.read(state))

    # Instructions.

    def _step(self, op: Operation, place: int) -> Step:
        instr = op.instr
        if instr.opcode in ir.TERMINATORS:
            return self._terminator(op, place)
        if instr.opcode == "phi":
            return nothing
        compute = _checked(self._computation(op, place), self._promises(op))
        slot = self._operands.slot(instr.value)

        def run(state: State) -> None:
            slot.write(state, compute(state), state.active)

        return partial(_strictly, op.lanes, run) if op.is_strict else run

    def _promises(self, op: Operation) -> promises.Check | None:
        if op.instr.opcode not in ("load", "call"):
            return None
        declared = self._context.module.functions.get(op.instr.callee_name)
        stated = declared.return_attributes if declared else {}
        return promises.of_result(op, {**stated, **op.instr.return_attributes})

    def _readers(self, op: Operation) -> list[Reader]:
        readers = [self._reader(op, operand) for operand in op.instr.operands]
        for number, attributes in enumerate(op.instr.argument_attributes):
            type_ = op.instr.operands[number].type
            kept = {name: value for name, value in attributes.items() if name != "align"}
            readers[number] = _checked(readers[number], promises.of_value(op, type_, kept))
        return readers

    def _reader(self, op: Operation, operand: IrValue) -> Reader:
        """A value from outside a strict expression is undefined in the lanes that it adds."""
        read = self._operands.reader(operand)
        if not (op.is_strict and isinstance(operand, Local)) or operand.name in self._uniform:
            return read
        if self._uses.lanes_of(operand.name) in (op.lanes, Lanes.WAVE):
            return read

        def in_own_lanes(state: State) -> Leaves:
            others = ~state.get(OWN_LANES).inverse_ballot()
            return [Scalar(e.bits.with_undefined(others), e.poison) for e in read(state)]

        return in_own_lanes

    def _computation(self, op: Operation, place: int) -> Reader:
        instr = op.instr
        if instr.opcode == "alloca":
            return self._alloca(op, place)
        readers = self._readers(op)
        is_built_in = instr.callee_name.startswith("llvm.") or isinstance(instr.callee, InlineAsm)
        if instr.opcode == "call" and not is_built_in:
            return self._call(op, readers)
        op.instr, op.name, handler = decode(instr)
        return lambda state: handler(op, state, *[read(state) for read in readers]) or ()

    def _allocate(self, size: int, alignment: int) -> range:
        allocas = self._context.allocas
        start = allocas[-1].stop + _GUARD_BYTES if allocas else pointers.ALLOCAS.start
        start = align_up(start, max(alignment, 16))
        if start + size > pointers.ALLOCAS.stop:
            raise UnsupportedError("the allocas are too large")
        allocas.append(range(start, start + size))
        return allocas[-1]

    def _alloca(self, op: Operation, place: int) -> Reader:
        instr = op.instr
        counts = [each.value for each in instr.operands if isinstance(each, Int)]
        if len(counts) < len(instr.operands) or self._order.is_in_cycle(place):
            raise op.unsupported("of a size that varies, or in a loop")
        if pointers.space_of(instr.type) != 5 or instr.source_type is None:
            raise op.unsupported("outside address space 5")
        size = self._context.module.layout.alloc_size(instr.source_type) * (counts or [1])[0]
        own, is_reused = self._allocate(size, instr.align or 1), bool(self._depth)

        def run(state: State) -> Leaves:
            if is_reused:
                accesses.forget(state, own)
            return [pointers.pointer_to(state, own, 5, 32)]

        return run

    def _call(self, op: Operation, readers: list[Reader]) -> Reader:
        """Where lanes call different functions, each group has its turn."""
        instr, depth, module = op.instr, self._depth + 1, self._context.module
        assert instr.callee
        if self._is_removed(instr.callee_name):
            return partial(_incompatible, op)
        pointer = self._operands.reader(instr.callee)
        names = [instr.callee_name] if instr.callee_name in module.functions else self._bodies
        known = [
            n for n in names if n in self._bodies and module.functions[n].type == instr.source_type
        ]
        if instr.callee_name in self._bodies and not known:
            raise op.unsupported("with another type than its own")
        mistyped = [self._symbols.address(n) for n in names if n in self._bodies and n not in known]
        outside = (
            None if known == [instr.callee_name] else passing.OutsideCall(op, self._convention)
        )
        branch = op.branch or (f"call at depth {depth}" if outside else "")
        slots = [self._passed(f"argument {n}", depth, e.type) for n, e in enumerate(instr.operands)]
        result = self._passed("result", depth, instr.type)

        def run(state: State) -> Leaves:
            arguments, (target,), rest = (
                [read(state) for read in readers],
                pointer(state),
                state.active,
            )
            op.undefined_if(state, target.poison, "calls poison")
            for address in mistyped:
                op.undefined_if(state, target.bits.frozen.eq(address), "calls another type")
            for slot, value in zip(slots, arguments, strict=True):
                slot.write(state, value, rest)
            for name in known:
                lanes = rest & target.bits.frozen.eq(self._symbols.address(name))
                key = f"{depth}\n{branch and f'{branch} {name}'}\n{name}"
                _for_lanes(state, lanes, lambda state, key=key: state.call(key, False))  # type: ignore[misc]
                rest &= ~lanes
            if outside:
                _for_lanes(
                    state, rest, lambda s: result.write(s, outside(s, target, arguments), s.active)
                )
            return result.read(state)

        return run

    def _is_removed(self, name: str) -> bool:
        """LLVM deletes a function that needs another GPU, and takes its calls for unreachable."""
        module = self._context.module
        if not module.defines(name) or name in self._convention.lowered.functions:
            return False
        attributes = module.functions[name].attributes
        return "target-features" in attributes and "alwaysinline" not in attributes

    # Control flow.

    def _terminator(self, op: Operation, place: int) -> Step:
        instr = op.instr
        if instr.opcode == "unreachable":
            return partial(_unreachable, op)
        if instr.opcode not in ("br", "switch", "ret"):
            raise op.unsupported()
        if instr.opcode == "ret":
            read = self._operands.reader(instr.operands[0]) if instr.operands else lambda state: ()
            read = _checked(
                read, promises.of_value(op, self._fn.result, self._fn.return_attributes)
            )
            return partial(self._edge(place, EXIT, [(self._result, read)]), lanes=None)
        edges = {
            label: self._edge(place, label, self._phis(place, label)) for label in instr.labels
        }
        if not instr.operands or (len(edges) == 1 and instr.opcode == "br"):
            return partial(edges[instr.labels[0]], lanes=None)
        condition = self._operands.reader(instr.operands[0])

        def run(state: State) -> None:
            for label, lanes in _ways(op, state, condition(state)[0]).items():
                edges[label](state, lanes & state.active)

        return run

    def _phis(self, place: int, label: str) -> list[tuple[Slot, Reader]]:
        source, moves = self._order.names[place], []
        for phi in (each for each in self._blocks[label].instructions if each.opcode == "phi"):
            if source not in phi.labels:
                raise UnsupportedError(f"a phi in %{label} has no value for %{source}")
            read = self._operands.reader(phi.operands[phi.labels.index(source)])
            if phi.flags and isinstance(scalar(phi.type), FloatType):
                read = _flagged(self._operation(phi, place), read)
            moves.append((self._operands.slot(phi.value), read))
        return moves

    def _edge(
        self, place: int, label: str, moves: list[tuple[Slot, Reader]]
    ) -> Callable[..., None]:
        waiting = self._waiting(self._order.places[label])

        def take(state: State, lanes: Value | None) -> None:
            if lanes is not None and lanes.is_zero:
                return
            mask = state.exec if lanes is None else lanes.ballot(state.size)
            for (slot, _), value in zip(moves, [read(state) for _, read in moves], strict=True):
                slot.write(state, value, state.active if lanes is None else lanes)
            state.put(waiting, state.get(waiting) | mask)

        return take

    def _move_on(self, following: Sequence[int]) -> Step:
        targets = [(target, self._waiting(target)) for target in following]

        def run(state: State) -> None:
            rest, mask, jumps = state.running, state.exec & 0, []
            for target, name in targets:
                waiting = state.get(name)
                if (waves := waiting.ne(0) & rest).is_zero:
                    continue
                mask, rest = waves.select(waiting, mask), rest & ~waves
                jumps.append((waves, target))
                if rest.is_zero:
                    break
            state.set_exec(mask, briefly=True)
            if not rest.is_zero:
                state.in_waves(rest, lambda state: state.leave())
            for waves, target in jumps:
                state.jump(waves, target)

        return run


def _for_callee(context: Context, fn: ir.Function) -> Context:
    stated = fn.attributes
    flags = context.flags.union(
        *(f for n, f in _FLAG_ATTRIBUTES.items() if stated.get(n) == "true")
    )
    return replace(context, flags=flags)


def _checked(read: Reader, check: promises.Check | None) -> Reader:
    return read if check is None else lambda state: check(state, read(state))


def _flagged(op: Operation, read: Reader) -> Reader:
    return lambda state: [with_flags(op, state, each, ()) for each in read(state)]


def _strictly(lanes: Lanes, step: Step, state: State) -> None:
    own = state.exec
    state.put(OWN_LANES, own)
    with in_lanes(state, own | -1 if lanes is Lanes.WAVE else whole_quads(own)):
        step(state)


def _for_lanes(state: State, lanes: Value, step: Step) -> None:
    """Run a step in the waves that have any of these lanes, with only those on."""

    def run(state: State) -> None:
        others = state.exec & ~lanes.ballot(state.size)
        state.set_exec(state.exec & ~others, briefly=True)
        step(state)
        state.set_exec(state.exec | others, briefly=True)

    state.in_waves(state.any_lane(lanes) & state.running, run)


def _unreachable(op: Operation, state: State) -> None:
    op.undefined_if(state, state.constant(1, 1), "is reached")


def _incompatible(op: Operation, state: State) -> Leaves:
    op.undefined_if(state, state.constant(1, 1), "needs another GPU")
    return [Scalar(state.constant(0, leaf.width)) for leaf in op.result]


def _ways(op: Operation, state: State, condition: Scalar) -> dict[str, Value]:
    """A bit for the lanes that go to each successor."""
    op.undefined_if(state, condition.poison, "branches on poison")
    bits, labels = settled(state, condition), op.instr.labels
    if op.instr.opcode == "br":
        ways = {labels[0]: bits, labels[1]: ~bits}
    else:
        ways, rest = dict.fromkeys(labels, bits.constant(0, 1)), bits.constant(1, 1)
        for number, label in enumerate(labels[1:], 1):
            is_case = bits.eq(op.immediate(number))
            ways[label], rest = ways[label] | is_case, rest & ~is_case
        ways[labels[0]] |= rest
    for bit in ways.values() if bits.undef is not None and not state.meaning.is_candidate else ():
        state.drop_for(
            bit.is_undefined & state.active, f"branches on an undefined value, at {op.where}"
        )
    return {label: bit.frozen for label, bit in ways.items()}
