"""What the model exposes of good IR, and what the reader says about bad IR."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pylower.ir import metadata, types, values
from pylower.ir.errors import IrError, UnresolvedError
from pylower.ir.model import Range
from pylower.ir.parser import parse_function, parse_module
from pylower.ir.printer import print_function, print_instruction, print_value
from pylower.ir.types import FLOAT, I1, I8, I32, IntType, PointerType, StructType, VectorType
from pylower.ir.values import Float, Int, Local

DUMP = """\
; Function Attrs: nounwind
define i16 @f(ptr %p, %pair %v) #0 {
  %pair = getelementptr %pair, ptr %p, i32 0, i32 1, !dbg !6
  %x = extractvalue %pair %v, 1, 0
  ret i16 %x
}
"""


def results(fn):
    return {instruction.result: instruction for instruction in fn.instructions()}


def test_globals(everything):
    lds, record = everything.globals["lds"], everything.globals["record"]
    assert (lds.address_space, lds.align, lds.linkage) == (3, 16, "internal")
    assert metadata.ranges(everything, dict(lds.metadata)["absolute_symbol"]) == [(I32, 16, 17)]
    assert (everything.globals["table"].is_constant, lds.is_constant) == (True, False)
    assert everything.globals["text"].initializer.data == b'a"\xff\0'
    assert everything.globals["outside"].initializer is None
    first, inner = values.elements(record.initializer)
    assert (first, first.signed, inner.type.is_packed) == (Int(I8, 255), -1, True)
    assert values.elements(inner.elements[1]) == (Float(FLOAT, 0x3DCCCCCD),) * 3
    assert everything.globals["0"].initializer.value == 2**127
    assert everything.globals['"7"'].initializer.block == "last"
    aliasee = everything.globals["inside"].aliasee
    assert (aliasee.opcode, aliasee.type) == ("getelementptr", PointerType(1))
    assert (aliasee.source_type, aliasee.operands[0]) == (I8, record.address)


def test_signatures(everything):
    helper, variadic = everything.functions["helper"], everything.functions["variadic"]
    assert (helper.linkage, helper.calling_convention) == ("internal", "fastcc")
    assert helper.return_attributes == {"nofpclass": ("nan", "inf")}
    assert helper.attributes == {
        "nounwind": None,
        "alignstack": 16,
        "memory": ("none",),
        "denormal-fp-math-f32": "preserve-sign,preserve-sign",
    }
    assert variadic.return_attributes == {"range": Range(I32, 2**32 - 1, 1024)}
    assert (str(variadic.type), variadic.is_declaration) == ("i32 (ptr, ...)", True)
    by_value = everything.functions["callee"].parameters[0]
    assert by_value.attributes == {"byval": everything.types["pair"], "align": 8}
    assert everything.definitions() == ["helper", "own", "memory", "control"]
    assert metadata.module_flag(everything, "amdhsa_code_object_version") == Int(I32, 600)


def test_arithmetic_and_result_types(everything):
    fn = everything.functions["own"]
    found = results(fn)
    assert ([p.name for p in fn.parameters], fn.blocks[0].name) == (["v", "0", "d", "p"], "1")
    assert found["2"].operands == [Local(I32, "0"), Int(I32, 2**32 - 1)]
    assert (found["2"].flags, found['"4"'].flags) == (("nuw", "nsw"), ("exact",))
    assert (found["c"].predicate, found["c"].type) == ("ult", VectorType(2, I1))
    assert (found["n"].has("nsz"), found["q"].has("nsz")) == (True, False)
    assert (found["z"].type, found["e"].type) == (IntType(77), I32)
    assert (found["w"].type, found["w"].shuffle_mask) == (VectorType(3, I32), (1, None, 0))
    assert (found["b"].type, found["b"].indices) == (VectorType(3, FLOAT), (1, 1))
    assert found["g"].type == VectorType(2, PointerType(1))
    assert found["g"].source_type == everything.types["pair"]
    assert metadata.ulps(everything, found["r"].metadata["fpmath"]) == 2.5


def test_memory_and_calls(everything):
    fn = everything.functions["memory"]
    found = results(fn)
    load, exchange = found["l"], found["x"]
    assert (load.ordering, load.syncscope, load.align) == ("acquire", "agent", 4)
    assert load.has("volatile")
    assert metadata.ranges(everything, load.metadata["range"]) == [(I32, 2**32 - 2, 3), (I32, 5, 9)]
    assert metadata.source_line(everything, load.metadata["dbg"]) == ("a, b.c", 41)
    assert (exchange.type, exchange.failure_ordering) == (StructType((I32, I1)), "acquire")
    assert (found["o"].operation, found["slot"].type) == ("uinc_wrap", PointerType(5))
    store, call = (fn.blocks[0].instructions[index] for index in (3, 7))
    assert store.records[0].operands[0].operands == (load.value, Int(I32, 1))
    assert (call.callee_name, call.attributes) == ("callee", {"convergent": None})
    assert call.bundles == (("convergencectrl", (Local(types.TOKEN, "token"),)),)
    assert call.argument_attributes[2] == {"inreg": None, "signext": None}
    assert found["v"].attributes == {"memory": ("read", "argmem: readwrite")}
    assert (found["y"].callee.text, found["y"].callee.constraints) == (
        'v_mov_b32 $0, $1 ; "',
        "=v,v",
    )
    assert print_value(found["m"].operands[0]) == 'metadata !{!"m0"}'


def test_control_flow(everything, everything_text):
    entry, loop, *_ = everything.functions["control"].blocks
    assert entry.successors == ["a b", "jump", "last"]
    phi = loop.instructions[0]
    assert (phi.operands, phi.labels) == ([Int(I32, 0), Local(I32, "next")], ["entry", "a b"])
    assert everything_text.split("\n")[phi.line - 1].strip() == print_instruction(phi)


def test_a_function_on_its_own_with_its_module(everything):
    fn = parse_function(DUMP, everything)
    assert (results(fn)["x"].type, "nounwind" in fn.attributes) == (IntType(16), True)


def test_without_its_module_nothing_is_guessed():
    fn = parse_function(DUMP)
    assert "#0" in fn.attributes
    assert results(fn)["x"].type == types.UNKNOWN
    assert print_function(fn) == DUMP.partition("\n")[2]
    with pytest.raises(UnresolvedError, match="%pair"):
        parse_module("").layout.alloc_size(results(fn)["pair"].source_type)


def test_typed_pointers_read_as_opaque_ones():
    module = parse_module(
        "%list = type { %list*, i32 }\ndeclare void @f(%list addrspace(1)*, void (i8*)*, %list)"
    )
    pointer, function, struct = module.functions["f"].type.parameters
    assert (pointer, function) == (PointerType(1), PointerType())
    assert struct.fields == (PointerType(), I32)


def test_only_what_is_asked_for_is_parsed():
    module = parse_module(
        "\ufeff@g = nonsense\r\ndefine void @f() {\r\n  nonsense\r\n}\r\n", "t.ll"
    )
    assert module.functions["f"].result == types.VOID
    with pytest.raises(IrError, match=r"t\.ll:3:3: unexpected 'nonsense'"):
        list(module.functions["f"].instructions())


@pytest.mark.parametrize(
    ("code", "place", "cause"),
    [
        ("%x = add i32 1, 2.0\n  ret void", "2:21", "2.0 is not a value of type i32"),
        ("%x = add odd i32 1, 2", "2:12", "unexpected 'odd'"),
        ("%x = select i1 true, i8 1\n  ret void", "2:27", "select takes 3 operands"),
        ("%x = extractvalue { i8 } undef, 1", "2:35", "no member 1"),
        ("%x = fneg half 0xR0000", "2:24", "not a constant of type half"),
        ("ret i32 %y", "2:1", "%y is not defined"),
        ("br label %gone", "2:1", "%gone is not defined"),
        ("%x = add i32 1, 2", "2:1", "block %0 has no terminator"),
        ("ret " + "[1 x " * 99, "2:322", "nest past the limit"),
        ("ret void\n}\ndefine void @f() {", "4:1", "'f' is defined twice"),
    ],
)
def test_bad_functions(code, place, cause):
    with pytest.raises(IrError) as raised:
        list(parse_module(f"define void @f() {{\n  {code}\n}}", "t.ll").functions["f"].blocks)
    assert str(raised.value).startswith(f"t.ll:{place}: ")
    assert cause in raised.value.cause


def test_other_text_is_refused():
    with pytest.raises(IrError, match=r"t\.ll:2:1: expected LLVM IR, found 'name: f'"):
        parse_module("; a comment\nname: f\n", "t.ll")


@given(st.data())
def test_damaged_text_is_read_or_refused(everything_text, data):
    start = data.draw(st.integers(0, len(everything_text)))
    insert = data.draw(st.text('%@!#,=(){}<>"-\n 0i', max_size=3))
    text = (
        everything_text[:start] + insert + everything_text[start + data.draw(st.integers(0, 5)) :]
    )
    try:
        module = parse_module(text)
        printed = [*map(print_function, module.functions.values()), *module.globals.values()]
    except IrError as error:
        assert 1 <= error.line <= text.count("\n") + 1  # noqa: PT017 (either outcome is allowed)
    else:
        assert printed
