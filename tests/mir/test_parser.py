"""The reader: what it makes of good text, and what it says about bad text."""

import io
import pickle
import textwrap
from dataclasses import astuple, fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pylower.mir import documents, errors
from pylower.mir.model import (
    DEAD,
    DEF,
    IMPLICIT,
    KILLED,
    UNDEF,
    Function,
    Instr,
    Label,
    LiveIn,
    Opaque,
    Reg,
)
from pylower.mir.parser import MirError, parse_function, parse_instr, parse_module, read_module
from pylower.mir.printer import print_function, print_instr, print_module
from pylower.mir.renumber import renumber
from pylower.mir.target import Target

PLAIN = """\
# RUN: llc -mtriple=amdgcn -mcpu=gfx1030 -run-pass=si-wqm %s -o -
--- |
  define amdgpu_ps void @f() { ret void }
...
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0
    %0:vgpr_32 = COPY $vgpr0
    S_CBRANCH_VCCZ %bb.2, implicit undef $vcc

  bb.1:
  bb.2:
    S_ENDPGM 0, implicit %0
...
"""


def function(body, head=""):
    text = f"name: f\n{head}body: |\n{textwrap.indent(body, '  ')}\n"
    return parse_module(text, path="t.mir").functions[0]


def test_operands():
    classes = {}
    instr = parse_instr(
        'undef %a.sub1:vreg_64, dead $vcc = nsw OP killed %1, -3, %bb.4.x, @"a, b" + 4, _, '
        "implicit-def $scc, debug-location !7 :: (load (s32) from %ir.p, align 1)",
        classes,
    )
    assert instr.operands == [
        Reg("%a", DEF | UNDEF, "sub1"),
        Reg("$vcc", DEF | DEAD),
        Reg("%1", KILLED),
        -3,
        Label(4),
        Opaque('@"a, b" + 4'),
        Reg("$noreg"),
        Reg("$scc", DEF | IMPLICIT),
    ]
    assert (instr.opcode, instr.flags, instr.notes) == ("OP", ("nsw",), ("debug-location !7",))
    assert instr.memory == "(load (s32) from %ir.p, align 1)"
    assert classes == {"%a": "vreg_64"}


def test_inline_assembly_keeps_its_comments_apart_from_its_operands():
    text = 'INLINEASM &"s_nop ; x", 1 /* sideeffect attdialect */, 10 /* regdef */, def $vgpr0'
    instr = parse_instr(text + " ; gone")
    assert instr.operands[1:] == [1, 10, Reg("$vgpr0", DEF)]
    assert print_instr(instr.copy()) == text


def test_what_the_file_says_reaches_the_function():
    (fn,) = parse_module(PLAIN).functions
    assert (fn.target, fn.calling_convention) == (Target("gfx1030", "", "amdgcn"), "amdgpu_ps")
    assert [block.successors for block in fn.blocks] == [[2, 1], [2], []]
    assert fn.blocks[0].live_ins == [LiveIn("$vgpr0")]
    assert [instr.line for instr in fn.instrs()] == [11, 12, 16]


def test_wave32_vcc_is_narrowed_on_reading_and_widened_for_llc():
    (fn,) = parse_module(PLAIN).functions
    assert fn.blocks[0].instrs[1].operands[1].name == "$vcc_lo"
    assert "implicit undef $vcc\n" in print_function(fn)
    assert "implicit undef $vcc_lo\n" in print_function(fn, rereadable=False)


@pytest.mark.parametrize(
    "variant",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("...\n", ""),
        lambda text: text.rstrip(".\n"),
        lambda text: text.replace("\n", " \t\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n  ", "\n      "),
        lambda text: text.replace("\n    ", "\n  \t"),
        lambda text: text.replace("\n---\n", "\n---\n# empty\n...\n--- # here\n") + "---\n...\n",
        lambda text: text.replace("name: f", "name: 'f' # the name\n# CHECK: x"),
        lambda text: text.replace("name: f", '"name": "f"'),
        lambda text: text.replace("name: f\n", "").replace("%0\n...", "%0\n# end\nname: f\n..."),
        lambda text: text.replace("body: |", "body: |-").replace(", ", " ,  "),
        lambda text: (
            text[: text.index("name")] + textwrap.indent(text[text.index("name") : -4], "   ")
        ),
    ],
)
def test_spelling_does_not_matter(tmp_path, variant):
    (tmp_path / "t.mir").write_bytes(variant(PLAIN).encode())
    (expected,), (actual,) = (
        parse_module(PLAIN).functions,
        read_module(tmp_path / "t.mir").functions,
    )
    assert print_function(actual) == print_function(expected)
    assert (actual.target, actual.calling_convention) == (expected.target, "amdgpu_ps")


def test_documents_and_line_numbers_do_not_depend_on_chunks():
    whole = documents.split_text(PLAIN * 2)
    by_line = documents.split_chunks((PLAIN * 2).splitlines(keepends=True), "t")
    assert (whole.ir, list(whole.documents)) == (by_line.ir, list(by_line.documents))


def test_attributes_override_the_target_as_in_llc():
    text = """\
--- |
  define internal amdgpu_cs { i32 } @0(ptr byval({ i32 }) "x"="(" %p) #0 section "s" { ret void }
  define cc 89 void @"a\\20b"(
      i32 %x) nounwind "target-features"="+wavefrontsize64" !dbg !1 {
    ret void
  }
  define void @1() { ret void }
  attributes #0 = { memory(argmem: read) "target-cpu"="gfx900" }
---
name: ''
---
name: a b
---
name: ''
"""
    first, named, second = parse_module(text, Target("gfx1100", "+xnack")).functions
    assert (first.label, first.calling_convention, first.target.cpu) == (
        "@0",
        "amdgpu_cs",
        "gfx900",
    )
    assert first.attributes == {"memory": "argmem: read", "target-cpu": "gfx900"}
    assert named.calling_convention == "amdgpu_ps"
    assert named.target == Target("gfx1100", "+wavefrontsize64,+xnack")
    assert (second.label, second.calling_convention, second.target.wave_size) == ("@1", "", 32)


@given(st.text(st.characters(codec="utf-8"), max_size=8))
def test_any_name_survives(name):
    fn = function("bb.0:")
    fn.name = name
    assert parse_function(print_function(fn), fn).name == name


def test_block_comments_may_stand_anywhere():
    commented = function("bb.0: /* a */\n  /* b; */\n  /* c */ S_NOP /* d */ 0 /* e */ ; f")
    assert print_function(commented) == print_function(function("bb.0:\n  S_NOP 0"))


def test_fields_that_describe_the_body_follow_it():
    fn = function("bb.0:\n  %0:vgpr_32 = IMPLICIT_DEF", "isSSA: true\nnoPhis: true\n")
    assert "false" not in print_function(fn)
    fn.blocks[0].instrs.append(parse_instr("%0 = PHI %0, %bb.0"))
    assert print_function(fn).count("false") == 2


def test_renumbering_reaches_fields_and_drops_unused_registers_on_request():
    head = (
        "registers:\n  - { id: 3, class: sreg_32, preferred-register: '$vcc_lo' }\n"
        "  - { id: 8, class: vgpr_32, preferred-register: '$vgpr1' }\n"
        "frameInfo:\n  savePoint: '%bb.9'\nliveins:\n  - { reg: '$vgpr0', virtual-reg: '%8' }\n"
    )
    fn = function("bb.4:\n  %8 = COPY $vgpr0\nbb.9:\n  S_ENDPGM 0", head)
    renumber(fn, compact=True)
    text = print_function(fn)
    assert fn.classes == {"%0": "vgpr_32"}
    assert "{ id: 0, class: vgpr_32, preferred-register: '$vgpr1' }" in text
    assert "savePoint: '%bb.1'" in text
    assert "virtual-reg: '%0'" in text


@pytest.mark.parametrize(
    ("body", "place", "cause"),
    [
        ("S_NOP 0", "3:3", "expected a block label"),
        ("bb.0", "3:7", "expected ':'"),
        ("bb.0:\nbb.0:", "4:3", "bb.0 is defined twice"),
        ("bb.0:\n  S_BRANCH %bb.7", "4:14", "bb.7 is not defined"),
        ("bb.0:\n  successors: %bb.0, %bb.7", "4:24", "bb.7 is not defined"),
        ("bb.0:\n  successors: 1", "4:17", "expected a block"),
        ("bb.0:\n  liveins: %0", "4:14", "expected a physical register"),
        ("bb.0:\n  S_NOP 0\n  liveins: $vgpr0", "5:5", "must come before"),
        ("bb.0:\n  %12:vgpr_32 = COPY %1", "4:24", "%1 has no register class"),
        ("bb.0:\n  %0:vgpr_32 = COPY %0:sreg_32", "4:23", "%0 has class sreg_32 here"),
        ("bb.0:\n  $vgpr0:vgpr_32 = COPY $vgpr1", "4:11", "only a virtual register"),
        ("bb.0:\n  S_NOP 0 1", "4:13", "expected ','"),
        ("bb.0:\n  S_NOP 0,,", "4:13", "expected an operand"),
        ("bb.0:\n  S_NOP banana", "4:11", "expected an operand, found 'banana'"),
        ("bb.0:\n  $vgpr0 =", "4:13", "expected an instruction"),
        ("bb.0:\n  $vgpr0 COPY $vgpr1", "4:12", "expected '='"),
        ("bb.0:\n  4 = COPY $vgpr1", "4:5", "expected an instruction"),
        ('bb.0:\n  INLINEASM &"open', "4:16", "no closing quote"),
        ("bb.0:\n  S_NOP 0 :: (load (s32)", "4:27", "expected ')'"),
        ("bb.0:\n  BUNDLE {\n  S_NOP 0", "4:12", "no closing '}'"),
        ("bb.0:\n  }", "4:5", "closes no bundle"),
        ("bb.0:\n  S_NOP !x" + "(" * 9999, "4:77", "nest past the limit"),
        pytest.param("bb.0:\n  S_NOP " + "1, " * 400_000, "4:1000005", "past the limit", id="long"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_bodies(body, place, cause):
    with pytest.raises(MirError) as raised:
        function(body)
    assert str(raised.value).startswith(f"t.mir:{place}: ")
    assert cause in raised.value.cause


@pytest.mark.parametrize(
    ("data", "place", "cause"),
    [
        (PLAIN.encode("utf-16"), "1:1", "UTF-16"),
        (b"name: f\0", "1:8", "NUL"),
        (b"BC\xc0\xde\x35", "1:1", "bitcode"),
        (b"define void @f() {\n  ret void\n}\n", "1:1", "looks like LLVM IR"),
        (b"---\nbody: |\n  bb.0:\n", "2:1", "no 'name:'"),
        (b"name: f\nbody: |\nbb.0:\n", "3:1", "expected a key"),
        (b"name: f\nbody:\n  bb.0:\n", "2:1", "expected '|'"),
        (b"name: f\nname: g\n", "2:1", "given twice"),
        (b"name: f\n---\nname: f\n", "3:1", "defined twice"),
        (b"name: f\nregisters:\n  - { id: 0 }\n", "2:1", "needs an id and a class"),
        (b"name: f\nregisters: 7\n", "2:12", "expected a list of registers"),
        (b"name: f\nregisters:\n  - { id: 0, class: a\n", "3:5", "'{' is not closed"),
        (b"name: f\nstack: [ { name: '[' }\n", "2:8", "'[' is not closed"),
        pytest.param(b"name: f\nstack: " + b"[" * 99 + b"]" * 99, "2:72", "nest past", id="deep"),
        (b"\n# RUN: llc -mcpu=gfx9000\nname: f\n", "2:1", "unknown CPU 'gfx9000'"),
        (b'--- |\n  target triple = "x86_64"\n---\nname: f\n', "1:1", "not amdgcn"),
        (b"--- |\n\n  define void f()\n---\nname: f\n", "3:1", "IR: expected LLVM IR"),
    ],
)
def test_bad_files(tmp_path, data, place, cause):
    (tmp_path / "t.mir").write_bytes(data)
    with pytest.raises(MirError) as raised:
        read_module(tmp_path / "t.mir")
    assert f"t.mir:{place}: " in str(raised.value)
    assert cause in raised.value.cause


def test_size_limits(tmp_path):
    with open(tmp_path / "t.mir", "wb") as sparse:
        sparse.truncate(errors.MAX_FILE_BYTES + 1)
    with pytest.raises(MirError, match="file is past the limit"):
        read_module(tmp_path / "t.mir")
    endless_document = io.BytesIO(b"# a comment\n" * (errors.MAX_DOCUMENT_CHARS // 11))
    with pytest.raises(MirError, match="document is past the limit"):
        documents.split_chunks(documents.decode_chunks(endless_document, "t"), "t")


@given(st.integers(0, len(PLAIN)), st.integers(0, 5), st.text('%$:.,=(){}"-\n #|0b', max_size=3))
def test_damaged_text_is_read_or_refused(start, length, insert):
    try:
        module = parse_module(PLAIN[:start] + insert + PLAIN[start + length :])
    except MirError as error:
        assert error.line >= 1  # noqa: PT017 (either outcome is allowed)
        return
    printed = print_module(module)
    target = module.functions[0].target if module.functions else None
    assert print_module(parse_module(printed, target)) == printed


def test_equal_registers_are_one_object_that_cannot_change():
    reg = parse_instr("S_NOP 0, implicit killed %7.sub1").operands[1]
    assert reg is Reg("%7", IMPLICIT | KILLED, "sub1") is pickle.loads(pickle.dumps(reg))
    assert reg is not reg.with_flags(remove=KILLED)
    with pytest.raises(AttributeError):
        reg.flags = 0


def test_a_copy_of_an_instruction_has_every_field():
    instr = Instr(**{field.name: [field.name] for field in fields(Instr)})
    assert astuple(instr.copy()) == astuple(instr)
    assert instr.copy().operands is not instr.operands


@pytest.mark.parametrize("names", [["%0", "%1"], ["%0", "%2"], ["%1", "%mask"]])
def test_a_dropped_register_leaves_its_name_unused(names):
    fn = Function("f", Target("gfx900"), classes=dict.fromkeys(names, "vreg_1"))
    for name in names:
        fn.drop_register(name)
    assert not fn.classes
    assert {fn.new_register("sreg_64") for _ in range(4)}.isdisjoint(names)


def test_commas_as_llvms_tests_have_them():
    instr = parse_instr("G_INTRINSIC intrinsic(@f),1, shufflemask(0,undef) ,")
    assert instr.operands == [Opaque("intrinsic(@f)"), 1, Opaque("shufflemask(0,undef)")]


def test_lines_that_differ_only_in_digits_keep_their_own():
    first = "%10.sub0:vreg_64 = OP_B32 %bb.1, -12, $vgpr3, @a1, debug-location !4 :: (load (s32))"
    second = "%27.sub1:vreg_96 = OP_B64 %bb.8, -70, $vgpr9, @a2, debug-location !5 :: (load (s64))"
    for text, register_class in ((first, "vreg_64"), (second, "vreg_96")):
        classes = {}
        assert print_instr(parse_instr(text, classes)) == text.replace(f":{register_class}", "")
        assert classes == {text[:3]: register_class}
    with pytest.raises(MirError, match="found 'a12'"):
        parse_instr("S_NOP a12")


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("S_WAITCNT .Vmcnt_0_Lgkmcnt_0", 1),
        ("frame-setup CFI_INSTRUCTION escape 0x0f, 0x04, 0x30", 1),
        ("frame-setup CFI_INSTRUCTION llvm_register_pair $pc_reg, $sgpr30, 32, $sgpr31, 32", 1),
        ("CFI_INSTRUCTION offset $vgpr40, 4, debug-location !3", 1),
        ("%1 = SUBREG_TO_REG %0, %subreg.sub0", 3),
        ("%1(<2 x f32>) = G_FCONSTANT float -nan(0x1)", 2),
        (
            'INLINEASM &"", sideeffect attdialect, regdef-ec:VGPR_32, def %0, reguse tiedto:$0, '
            "%1(tied-def 3), imm, 4, clobber, implicit-def $vcc",
            10,
        ),
    ],
)
def test_what_llvm_24_prints(text, count):
    instr = parse_instr(text)
    assert (print_instr(instr), len(instr.operands)) == (text, count)
