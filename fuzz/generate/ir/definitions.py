"""The outside of a function: its convention and attributes, its returns, and calls to it."""

from __future__ import annotations

from typing import Final

from fuzz.generate.choices import Choices
from fuzz.generate.ir import lanes, shaders
from fuzz.generate.ir.builder import Array, Builder, Case, Parameter
from fuzz.generate.ir.settings import PAL
from fuzz.generate.ir.types import is_float
from fuzz.generate.ir.writer import Block, Open, Pointer, Value
from pylower.ir.types import I8, I32, I64, VOID, ArrayType, StructType, Type, VectorType

_CONVENTIONS: Final = {"kernel": "amdgpu_kernel", "compute": "amdgpu_cs", "pixel": "amdgpu_ps"}


def outermost(case: Case, choices: Choices) -> Builder:
    callable_ = "amdgpu_gfx" if case.settings.target.triple == PAL else "ccc"
    b = Builder(case, case.name, case.kind, _CONVENTIONS.get(case.kind, callable_), choices)
    b.converged = case.kind != "pixel"  # Which helper lanes run is the compiler's choice.
    if case.kind == "function":
        b.returns = _some_results(b)
    return b


def _some_results(b: Builder) -> list[Type]:
    return [b.some_type() for _ in range(b.choices.pick((0, 1, 1, 1, 2, 3)))]


def _result_type(b: Builder) -> Type:
    return StructType(tuple(b.returns)) if len(b.returns) > 1 else next(iter(b.returns), VOID)


def leave(b: Builder) -> None:
    if b.kind == "pixel":
        shaders.export(b, done=True)
    values = [b.value(type_) for type_ in b.returns]
    b.settle(0)
    if len(values) > 1:
        result = Value("poison", _result_type(b))
        for index, value in enumerate(values):
            result = b.emit(result.type, f"insertvalue {result}, {value}, {index}")
        values = [result]
    b.terminate(f"ret {next(iter(values), VOID)}")


def callee(caller: Builder, is_tail: bool = False) -> Builder:
    """It gets its parameters as it asks for them. It stores to slots of its own."""
    case, choices = caller.case, caller.choices
    convention = choices.pick(("ccc", "fastcc"))
    if is_tail or case.kind == "compute" or caller.convention == "amdgpu_gfx":
        convention = caller.convention if caller.kind == "function" else "amdgpu_gfx"
    b = Builder(case, f"{case.name}.{len(case.callees) + 1}", "function", convention, choices)
    case.callees.append(b)
    b.converged, b.returns = caller.converged, caller.returns if is_tail else _some_results(b)
    b.passed = {b.out.value: caller.out.value}
    if not case.settings.portable:
        b.passed[b.source.value] = caller.source.value
    for own, given in b.passed.items():  # A pointer is uniform only if the caller's is.
        if own.uniform and not given.uniform:
            at = [each.value for each in b.parameters].index(own)
            b.parameters[at] = Parameter(own, b.parameters[at].attributes.removeprefix("inreg "))
            own.uniform = False
    if caller.counters:
        turn, turns = caller.turn()
        b.passed[given := b.parameter(I32, False)] = turn
        b.counters.append((b.op("and", given, turns - 1), turns))
    if choices.chance(0.15):  # Later arguments go on the stack.
        filler = b.parameter(VectorType(choices.pick((24, 26, 32)), I32), False)
        b.passed[filler] = Value("zeroinitializer", filler.type)
    for array in caller.arrays[:1]:
        if array.pointer.space == 5:
            whole = ArrayType(array.length, array.element)
            copied = f"byval({whole}) align 8" * b.sometimes("by-value", 0.8)
            lent = b.parameter(array.pointer.value.type, False, copied)
            b.passed[lent] = array.pointer.value
            b.arrays.append(Array(Pointer(lent, 5), array.element, array.length))
    return b


def _call_text(b: Builder, callee: Builder) -> str:
    arguments = []
    for own, attributes in callee.parameters:
        if own in callee.passed:
            value = callee.passed[own]
        else:
            value = b.exact(
                lanes.uniform_value(b, own.type) if own.uniform else b.operand(own.type)
            )
        arguments.append(_spelt(value, attributes))
    signature = f"{callee.convention} {_result_type(callee)} @{callee.function}"
    return f"call {signature}({', '.join(arguments)})"


def _spelt(value: Value, attributes: str) -> str:
    return " ".join(filter(None, (str(value.type), attributes, value.name)))


def call(b: Builder, callee: Builder) -> list[Value]:
    text = _call_text(b, callee)
    if not callee.returns:
        b.do(text)
        return []
    result = b.emit(_result_type(callee), text, b.lane)
    count = len(callee.returns)
    values = [b.field(result, at) for at in range(count)] if count > 1 else [result]
    for value in values:
        value.open = Open.ZERO if is_float(value.type) else Open.NOTHING
    return values


def tail_call(b: Builder, callee: Builder) -> None:
    text = "tail " + _call_text(b, callee)
    b.settle(0)
    if callee.returns:
        b.terminate(f"ret {b.emit(_result_type(callee), text)}")
    else:
        b.do(text)
        b.terminate("ret void")


def definition(b: Builder) -> str:
    """The text of a finished function. Call it when all the case's slots are known."""
    entry, *rest = b.blocks
    body, b.block = entry.lines, Block(entry.label)
    attributes = " ".join(_prologue(b))
    b.block.lines += body
    rest = b.choices.shuffled(rest) if "shuffled-layout" in b.features else rest
    ordered = b.parameters
    if b.kind in ("compute", "pixel"):  # Scalar registers come first.
        ordered = sorted(ordered, key=lambda each: not each.value.uniform)
    parameters = ", ".join(_spelt(*each) for each in ordered)
    linkage = "internal " * (b.function != b.case.name)
    head = f"define {linkage}{b.convention} {_result_type(b)} @{b.function}({parameters})"
    return "\n".join([f"{head} {attributes} {{", *map(str, [b.block, *rest]), "}"])


def _prologue(b: Builder) -> list[str]:
    """Work out where this lane's slots are. Returns the function's attributes."""
    choices, attributes = b.choices, _attributes(b)
    if b.kind in ("compute", "pixel") and b.sometimes("init-exec", 0.8):
        shaders.init_exec(b)
    if b.kind == "kernel" and "work-item-ids" in b.features:
        size = choices.pick((64, 256, 128, 1024))
        attributes.append(f'"amdgpu-flat-work-group-size"="{size},{size}"')
        attributes.append(f"!reqd_work_group_size !{{i32 {size}, i32 1, i32 1}}")
        b.call("amdgcn.workitem.id.x", I32)
    else:
        lanes.lane_number(b)
    _rename_last(b, b.lane)
    b.op("shl nuw nsw", b.lane, (b.case.slot_bytes - 1).bit_length())
    _rename_last(b, b.row)
    offset = b.resize(b.row, I64) if choices.chance(0.5) else b.row
    b.index(b.out, I8, offset, "inbounds ")
    _rename_last(b, b.slots.value)
    return attributes


def _rename_last(b: Builder, value: Value) -> None:
    b.do(f"{value.name} = {b.block.lines.pop().partition(' = ')[2]}")


def _attributes(b: Builder) -> list[str]:
    choices, found = b.choices, ["convergent nounwind"]
    if b.function != b.case.name:
        found.append("noinline")
    if b.sometimes("size", 0.8):
        found.append(choices.pick(("optsize", "optsize minsize")))
    if b.kind == "function" and choices.chance(0.15):
        found.append('"frame-pointer"="all"')
    if "flush-denormals" in b.features:
        suffix = "-f32" * ("flush-all-widths" not in b.features)
        found.append(f'"denormal-fp-math{suffix}"="preserve-sign,preserve-sign"')
    if "no-ieee" in b.features and b.target.generation < 120:
        found.append('"amdgpu-ieee"="false"')
    if not b.features.isdisjoint(("live-values", "clobbers")) and not b.case.callees:
        found.append(f'"amdgpu-num-vgpr"="{48 if "live-values" in b.features else 40}"')
        found += ['"amdgpu-num-sgpr"="48"'] * choices.chance(0.5)
    if b.settings.names_target:
        found.append(f'"target-cpu"="{b.target.cpu}" "target-features"="{b.target.features}"')
    return found
