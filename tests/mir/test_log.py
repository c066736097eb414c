"""Logs of real llcs, read against the MIR that they print when they stop at the same pass."""

import gzip
import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from pylower.ir.parser import parse_module as parse_ir
from pylower.ir.printer import print_function as print_ir
from pylower.mir import errors
from pylower.mir.frame import frame_objects, function_info
from pylower.mir.log import is_log, parse_log, read_log
from pylower.mir.model import Opaque
from pylower.mir.parser import MirError, parse_module
from pylower.mir.printer import print_body, print_module
from pylower.mir.source import source_line
from pylower.mir.standalone import standalone
from pylower.mir.target import Target

HERE = Path(__file__).parent
VARIED, FRAMES, SHADER = HERE / "varied.ll", HERE / "frames.ll", HERE.parent / "shaders/kills.ll"
GFX90A, GFX1100 = Target("gfx90a"), Target("gfx1100")


@pytest.fixture(scope="module")
def log(run_llc):
    @cache
    def text(*options, path=VARIED, target=GFX90A, release=22):
        return run_llc(release, *target.llc_args(), *options, path).stderr

    return text


def comparable(fn):
    """The body, without what only MIR or only a dump can say."""
    fn = fn.copy()
    for instr in fn.instrs():
        instr.flags = tuple(flag for flag in instr.flags if flag != "noconvergent")
        for index, comment in instr.comments[1:]:
            instr.operands[index] &= -1 if "tiedto" in comment else 0xFFFF  # The class's number.
    text = re.sub(r"<regmask.*?>|csr_\w+|CustomRegMask\(.*?\)", "MASK", print_body(fn))
    return re.sub(r'!\d+|!"\w+"', "!", text)


def outline(functions):
    """Each function's machine stages."""
    return {fn.name: [(s.name, s.text) for s in fn.machine_stages] for fn in functions}


@pytest.mark.parametrize(
    ("release", "path", "target", "options"),
    [
        (14, FRAMES, GFX90A, ["-O0"]),
        (16, VARIED, Target("gfx1030"), []),
        (19, FRAMES, GFX1100, ["-global-isel"]),
        (22, VARIED, GFX90A, []),
        (22, SHADER, Target("gfx1100", "+wavefrontsize64", "amdgcn-amd-amdpal"), []),
    ],
)
def test_a_stage_is_the_mir_of_that_stage(log, run_llc, release, path, target, options):
    options = [*options, "-enable-ipra=0"]  # Stopping early would lose what callees use.
    functions = parse_log(
        log("-print-after-all", *options, path=path, target=target, release=release)
    )
    passes = ["finalize-isel", "si-lower-sgpr-spills", "prologepilog", "branch-relaxation"]
    for name in ["legalizer"] * ("-global-isel" in options) + passes:
        printed = run_llc(release, *target.llc_args(), *options, f"-stop-after={name}", path)
        real = {fn.name: fn for fn in parse_module(printed.stdout, target).functions}
        assert real.keys() == {fn.name for fn in functions}
        for logged in functions:
            ours = next(s for s in logged.stages if s.name == name).machine_function()
            theirs = real[logged.name]
            assert comparable(ours) == comparable(theirs)
            assert ours.classes.items() <= theirs.classes.items()
            assert function_info(ours).live_ins == function_info(theirs).live_ins
            assert all(ours.has(k) == theirs.has(k) for k in ours.fields.keys() & theirs.fields)
            assert ours.calling_convention == theirs.calling_convention
            assert (ours.target.cpu, ours.target.wave_size) == (target.cpu, target.wave_size)
            for a, b in zip(frame_objects(ours), frame_objects(theirs), strict=True):
                assert a in (b, replace(b, is_spill_slot=name != "finalize-isel"))
            lines = [[source_line(fn, instr) for instr in fn.instrs()] for fn in (ours, theirs)]
            assert lines[0] == lines[1]
            assert (("varied.c", 1) in lines[0]) == (logged.name == "memory")


@pytest.mark.parametrize("release", [14, 22])
@pytest.mark.parametrize("path", [VARIED, FRAMES])
def test_llc_reads_a_stage_back(log, run_llc, release, path):
    text = log(
        "-print-after-all", "-enable-ipra=0", path=path, target=Target("gfx900"), release=release
    )
    for logged in parse_log(text):
        stages = [s for s in logged.stages if s.name in ("si-wqm", "prologepilog")]
        assert len(stages) == 2
        for stage in stages:
            module = standalone(stage.machine_function(), release=release)
            options = *logged.target.llc_args(), "-x", "mir", "-run-pass=none"
            again = parse_module(run_llc(release, *options, text=print_module(module)).stdout)
            assert again.functions[0].opcodes() == module.functions[0].opcodes()


def test_stages_come_in_order_with_their_places(log):
    text = log("-print-after-all")
    kernel, callee = parse_log(text)
    assert (kernel.name, callee.name) == ("memory", "it's: quoted")
    kinds = [stage.is_machine for stage in kernel.stages]
    assert kinds == sorted(kinds)
    assert [s.occurrence for s in kernel.stages if s.name == "greedy"] == [0, 1, 2]
    rows = text.split("\n")
    for stage in kernel.stages:
        assert f"{stage.title} ({stage.name})" in rows[stage.line - 1]
    final = kernel.stages[-1]
    assert {"NoVRegs", "NoPHIs"} <= final.properties
    assert all(i.opcode in rows[i.line - 1] for i in final.machine_function().instrs())


def _nodes_named(stage):
    return set(re.findall(r"!(\d+)", print_ir(stage.ir_function())))


def test_ir_stages(log):
    kernel, callee = parse_log(log("-print-after-all"))
    assert [str(p.type) for p in callee.header.parameters] == ["float", "double", "i32"]
    assert callee.signature.attributes["frame-pointer"] == "all"
    first = kernel.stages[0]
    assert _nodes_named(first) <= first.ir_module().metadata.keys()
    alone = next(stage for stage in kernel.stages if stage.name == "amdgpu-annotate-uniform")
    assert alone.unseen == ("structurizecfg",)
    assert alone.ir_function().attributes["target-cpu"] == "gfx90a"
    assert _nodes_named(alone) - alone.ir_module().metadata.keys()
    assert "llvm.amdgcn.kernel.memory.lds" in kernel.module.globals


@pytest.mark.parametrize(
    "options",
    [
        ["-print-changed"],
        ["-print-changed=quiet", "-print-slotindexes=0"],
        ["-print-before-all"],
        ["-print-before-all", "-print-after-all"],
        ["-print-after-all", "-print-module-scope"],
    ],
    ids=" ".join,
)
def test_every_kind_of_log_shows_the_same_changes(log, options):
    passes = "amdgpu-isel si-fix-sgpr-copies si-lower-control-flow prologepilog si-insert-waitcnts"

    def code(functions):
        """Without the properties, which -print-changed shows a little earlier."""
        stages = [s for s in functions[0].stages if s.name in passes.split() and s.changed]
        assert len(stages) == 5
        return [(stage.name, stage.text.partition("\n")[2]) for stage in stages]

    assert code(parse_log(log(*options), GFX90A)) == code(parse_log(log("-print-after-all")))


def test_a_pass_that_changed_nothing_is_listed(log):
    kernel, _ = parse_log(log("-print-changed"), GFX90A)
    index = [stage.name for stage in kernel.stages].index("si-pre-allocate-wwm-regs")
    assert not kernel.stages[index].changed
    assert kernel.stages[index].text is kernel.stages[index - 1].text


@pytest.mark.parametrize("option", ["-print-after-all", "-print-changed"])
def test_the_new_pass_manager_gets_llcs_names(log, option):
    new, old = parse_log(log("-enable-new-pm", option)), parse_log(log("-print-changed"), GFX90A)
    assert [fn.name for fn in new] == [fn.name for fn in old]
    names = [stage.name for stage in new[0].machine_stages]
    assert (names[0], len(names) > 80) == ("amdgpu-isel", True)
    assert set(names) <= {stage.name for stage in old[0].stages}
    assert (new[0].target.cpu, new[0].signature.calling_convention) == ("gfx90a", "amdgpu_kernel")
    assert "S_ENDPGM" in new[0].stages[-1].machine_function().opcodes()


def test_without_ir_the_gpu_must_be_plain_or_given(log):
    with pytest.raises(MirError, match=r":1:1: function memory: .* wave64 code .*give --mcpu"):
        parse_log(log("-print-changed"))
    wave64 = Target("gfx1201", "+wavefrontsize64")
    for target, expected in ((GFX1100, "gfx11-generic wave32"), (wave64, "gfx12-generic wave64")):
        kernel, callee = parse_log(log("-print-changed", target=target))
        assert str(kernel.target) == expected
    entries = [function_info(fn.stages[0].machine_function()) for fn in (kernel, callee)]
    assert [info.is_entry_function for info in entries] == [True, False]
    with pytest.raises(MirError, match="this is wave32 code"):
        parse_log(log("-print-changed", target=GFX1100), GFX90A)


def test_the_callers_ir_stands_in(log):
    kernel, _ = parse_log(log("-print-changed"), GFX90A, parse_ir(VARIED.read_text()))
    assert kernel.stages[0].machine_function().calling_convention == "amdgpu_kernel"


def test_several_compilations_and_other_output(log, run_llc):
    source = "define void @memory() {\n ret void\n}"
    host = run_llc(22, "-mtriple=x86_64", "-print-after-all", text=source).stderr
    one, other = log("-print-after-all"), log("-print-after-all", target=GFX1100)
    noisy = re.sub(r"^((?:# )?\*\*\* IR)", r"warning: f.c:1:1: odd\n\1", one, flags=re.MULTILINE)
    functions = parse_log(host + noisy + one + other + host)
    assert [fn.target.cpu for fn in functions] == ["gfx90a"] * 4 + ["gfx1100"] * 2
    expected = [[(s.name, s.text) for s in fn.stages] for fn in parse_log(one)]
    assert [[(s.name, s.text) for s in fn.stages] for fn in functions[:4]] == expected * 2
    assert list(functions[0].module.metadata.values())
    assert len(parse_log(log("-print-changed") * 2, GFX90A)) == 4
    with pytest.raises(MirError, match="no machine code for AMDGPU"):
        parse_log(host)


@pytest.mark.parametrize("stamp", ["2026-01-02T03:04:05.1234567Z ", "[2026-01-02T03:04:05.123Z] "])
def test_a_log_saved_from_ci_reads_like_a_clean_one(log, tmp_path, stamp):
    text, path = log("-print-after-all"), tmp_path / "job.txt"
    path.write_text("".join(stamp + line for line in text.splitlines(keepends=True)))
    assert is_log(path)
    assert outline(read_log(path)) == outline(parse_log(text))


def test_any_other_prefix_is_named(log):
    text = log("-print-after-all")
    line = text.count("\n", 0, text.index("# Machine code")) + 1
    with pytest.raises(MirError, match=f":{line}:1: this dump's lines start with '7: '"):
        parse_log("7: " + text.replace("\n", "\n7: "))


def test_the_optimisers_stages_are_told_apart(log, missing_tool):
    program = shutil.which("opt-22") or missing_tool("opt-22 is not on PATH")
    command = [program, *GFX90A.llc_args(), "-O1", "-print-changed", "-disable-output", VARIED]
    optimiser = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    functions = parse_log((optimiser + log("-print-changed")) * 2, GFX90A)
    assert [fn.signature.calling_convention for fn in functions] == ["amdgpu_kernel", ""] * 2
    assert outline(functions[:2]) == outline(parse_log(log("-print-changed"), GFX90A))
    last_ir, *rest = functions[0].back_end_stages
    assert (last_ir.is_machine, rest) == (False, functions[0].machine_stages)
    assert len(functions[0].stages) > len(rest) + 10


def test_anonymous_functions(run_llc):
    source = "define i32 @0() {\n ret i32 70\n}\ndefine i32 @1() {\n ret i32 71\n}"
    for option in ("-print-after-all", "-print-changed"):
        functions = parse_log(run_llc(22, *GFX90A.llc_args(), option, text=source).stderr, GFX90A)
        assert [fn.label for fn in functions] == ["@0", "@1"]
        for number, fn in enumerate(functions, 70):
            assert all(f" {number}" in stage.text for stage in fn.stages)
            assert len(fn.machine_stages) > 80


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode(), 1),
        lambda text: b"caf\xe9: a warning\n" + text.encode(),
    ],
)
def test_files_as_users_save_them(log, tmp_path, save):
    (tmp_path / "log").write_bytes(save(log("-print-after-all")))
    assert is_log(tmp_path / "log")
    assert outline(read_log(tmp_path / "log")) == outline(parse_log(log("-print-after-all")))


@pytest.mark.parametrize(
    ("name", "target", "line"),
    [("masked_add.gfx1100", "gfx1100 wave32", 22), ("row_softmax.gfx942", "gfx942 wave64", 29)],
)
def test_tritons_logs_of_llvm_24(name, target, line):
    (kernel,) = read_log(HERE / f"{name}.log.xz")
    assert (str(kernel.target), kernel.signature.calling_convention) == (target, "amdgpu_kernel")
    for stage in filter(lambda stage: stage.changed, kernel.stages):
        assert (stage.machine_function() if stage.is_machine else stage.ir_function()).blocks
    final = kernel.stages[-1].machine_function()
    assert source_line(final, final.blocks[-1].instrs[-1]) == ("triton_kernels.py", line)
    assert Opaque(".Vmcnt_0") in final.operands()


def test_bad_logs(log, tmp_path, monkeypatch):
    text = log("-print-changed")
    with pytest.raises(MirError, match="is the log cut short"):
        parse_log(text[: text.rindex("# End machine code")], GFX90A)
    with pytest.raises(MirError, match="without '=diff'"):
        parse_log(log("-print-changed=diff"), GFX90A)
    with pytest.raises(MirError, match="no log of -print-after-all"):
        read_log(VARIED)
    assert not is_log(VARIED)
    damaged = parse_log(text.replace(" = COPY ", " = COPY ? ", 1), GFX90A, path="t.log")
    line = text.count("\n", 0, text.index(" = COPY ")) + 1
    with pytest.raises(MirError, match=rf"t\.log:{line}:\d+: expected an operand"):
        damaged[0].stages[0].machine_function()
    (tmp_path / "cut.xz").write_bytes((HERE / "masked_add.gfx1100.log.xz").read_bytes()[:9000])
    with pytest.raises(MirError, match="cannot be decompressed"):
        read_log(tmp_path / "cut.xz")
    with open(tmp_path / "huge", "wb") as sparse:
        sparse.truncate(errors.MAX_LOG_CHARS + 1)
    with pytest.raises(MirError, match="past the limit of 1024 MiB"):
        read_log(tmp_path / "huge")
    monkeypatch.setattr(errors, "MAX_LOG_CHARS", 2**20)
    with pytest.raises(MirError, match="past the limit of 1 MiB"):
        read_log(HERE / "masked_add.gfx1100.log.xz")
