"""What follows for an instruction from those that feed it or use it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Final

from oracle.semantics.images import has_implicit_derivatives
from oracle.semantics.ir.operation import Lanes
from pylower.ir.model import Function, Instruction
from pylower.ir.printer import print_value
from pylower.ir.values import Expression, GlobalRef, Local, NodeRef, Value

_MOVES: Final = frozenset(
    "fneg fpext freeze phi select extractelement insertelement shufflevector bitcast".split()
)
_SUMS: Final = ("fadd", "fsub", "llvm.fmuladd.", "llvm.fma.")
_ARITHMETIC: Final = (*_SUMS, "fmul", "fdiv", "llvm.sqrt.")
_KEEPS_OBJECT: Final = frozenset({"getelementptr", "addrspacecast", "bitcast", "phi", "select"})
_STRICT: Final = {
    "llvm.amdgcn.strict.wwm.": Lanes.WAVE,
    "llvm.amdgcn.wwm.": Lanes.WAVE,
    "llvm.amdgcn.strict.wqm.": Lanes.QUADS,
}
_ACCESSES: Final = frozenset({"load", "store", "atomicrmw", "cmpxchg", "fence"})
_EFFECTS: Final = (
    *("llvm.mem", "llvm.trap", "llvm.ubsantrap", "llvm.debugtrap", "llvm.amdgcn.s.barrier"),
    *("llvm.amdgcn.s.sendmsg", "llvm.amdgcn.s.sethalt", "llvm.amdgcn.s.mem", "llvm.amdgcn.exp."),
)


def _name(instr: Instruction) -> str:
    return instr.callee_name or instr.opcode


def has_effects(instr: Instruction) -> bool:
    """Whether it matters to another lane when it runs."""
    name = _name(instr)
    if instr.opcode != "call":
        return name in _ACCESSES
    is_access = any(word in name for word in (".atomic.", "buffer.load", ".store"))
    return is_access or name.startswith(_EFFECTS) or not name.startswith("llvm.")


class Uses:
    def __init__(self, fn: Function) -> None:
        self._fn = fn
        self._defs = {each.result: each for each in fn.instructions() if each.result}
        self._users: dict[str, list[Instruction]] = defaultdict(list)
        for each in fn.instructions():
            for operand in each.operands:
                if isinstance(operand, Local):
                    self._users[operand.name].append(each)
        self._lanes = self._find_lanes()

    def _feeding(self, instr: Instruction) -> Iterator[Instruction]:
        is_filled = _name(instr).startswith("llvm.amdgcn.set.inactive")
        names = (each.name for each in instr.operands[is_filled:] if isinstance(each, Local))
        return (self._defs[name] for name in names if name in self._defs)

    def _using(self, instr: Instruction) -> list[Instruction]:
        return self._users.get(instr.result, [])

    @staticmethod
    def _closure(
        start: Iterable[Instruction],
        more: Callable[[Instruction], Iterable[Instruction]],
        goes_on: Callable[[Instruction], bool],
    ) -> list[Instruction]:
        found = list(dict.fromkeys(start))
        seen = set(found)
        for each in found:
            new = [e for e in dict.fromkeys(more(each)) if e not in seen] if goes_on(each) else []
            found += new
            seen.update(new)
        return found

    def _find_lanes(self) -> dict[Instruction, Lanes]:
        """A strict expression ends at a `phi` or an effect, whose inactive lanes are undefined."""
        calls = [each for each in self._fn.instructions() if each.callee_name]

        def is_widened(instr: Instruction) -> bool:
            name = _name(instr)
            is_read = (name == "load" and not instr.flags) or "buffer.load" in name
            is_plain = is_read or not has_effects(instr)
            return is_plain and name != "phi" and not name.startswith(tuple(_STRICT))

        roots = filter(_wants_helpers, calls)
        helped = self._closure(roots, self._feeding, lambda _: True)
        found = dict.fromkeys(helped, Lanes.WITH_HELPERS)
        for prefix, lanes in reversed(_STRICT.items()):
            fed = (
                e for call in calls if _name(call).startswith(prefix) for e in self._feeding(call)
            )
            found |= {
                e: lanes for e in self._closure(fed, self._feeding, is_widened) if is_widened(e)
            }
        return found

    def lanes(self, instr: Instruction) -> Lanes:
        return self._lanes.get(instr, Lanes.OWN)

    def lanes_of(self, name: str) -> Lanes:
        return self.lanes(self._defs[name]) if name in self._defs else Lanes.OWN

    def _neighbours(
        self, instr: Instruction, more: Callable[[Instruction], Iterable[Instruction]]
    ) -> list[str]:
        return list(map(_name, self._closure(more(instr), more, lambda e: e.opcode in _MOVES)))

    def may_fuse(self, instr: Instruction) -> bool:
        """A product fuses with a sum, a root with a quotient, and `x + 1` with a product."""
        name = _name(instr)
        if name.startswith(("fmul", "llvm.fmuladd.")):
            users: tuple[str, ...] = _SUMS if name == "fmul" else ()
        elif name.startswith("llvm.sqrt."):
            users = ("fdiv", "llvm.amdgcn.rcp.")
        else:
            has_constant = not all(isinstance(each, Local) for each in instr.operands)
            users = ("fmul",) if name in ("fadd", "fsub") and has_constant else ()
        return bool(users) and any(
            n.startswith(users) for n in self._neighbours(instr, self._using)
        )

    def may_regroup(self, instr: Instruction) -> bool:
        name = _name(instr)
        names = [*self._neighbours(instr, self._using), *self._neighbours(instr, self._feeding)]
        return name.startswith(_ARITHMETIC) and any(each.startswith(_ARITHMETIC) for each in names)

    def aliasing(self, instr: Instruction) -> str:
        """Its metadata, and its object if that is one which LLVM tells from all others."""
        if instr.opcode not in _ACCESSES - {"fence"}:
            return ""
        kinds = ("tbaa", "alias.scope", "noalias")
        nodes = [
            node.number for kind in kinds if isinstance(node := instr.metadata.get(kind), NodeRef)
        ]
        objects = self._objects(instr.operands[instr.opcode == "store"])
        return " ".join([*nodes, *sorted(objects)])

    def _objects(self, pointer: Value) -> set[str]:
        apart = {p.name for p in self._fn.parameters if p.attributes.keys() & {"noalias", "byval"}}
        found, todo, seen = set(), [pointer], {pointer}
        while todo:
            each = todo.pop()
            source = self._defs.get(each.name) if isinstance(each, Local) else each
            if isinstance(source, Instruction | Expression) and source.opcode in _KEEPS_OBJECT:
                new = {operand for operand in source.operands if operand.type == each.type}
                new = (new or {source.operands[0]}) - seen
                todo += new
                seen |= new
            elif isinstance(each, GlobalRef) or (isinstance(each, Local) and each.name in apart):
                found.add(print_value(each))
        return found


def _wants_helpers(call: Instruction) -> bool:
    name = call.callee_name.removeprefix("llvm.amdgcn.")
    operation = name.replace("getlod", "get.lod").replace(".", "_").upper()
    return name.startswith(("wqm.", "softwqm.")) or has_implicit_derivatives(operation)
