from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle.llvm import LlvmError, open_llvm
from oracle.llvm.batch import run_passes, verify
from oracle.llvm.failures import Failure
from oracle.llvm.isolate import Aborted, isolate
from oracle.verdict import Verdict
from pylower.mir.model import Instr
from pylower.mir.parser import parse_function, parse_module
from pylower.mir.target import Target

LCF = ["si-lower-control-flow"]
UNDEFINED_USE = "$vgpr0 = V_MOV_B32_e32 $vgpr1, implicit $exec"


@pytest.mark.parametrize("command", ["llc-14", "llc-19", "llc-22"])
@pytest.mark.parametrize("convention", ["", "amdgpu_ps"])
def test_each_failure_is_pinned_on_its_function(command, convention, make, known_bug, missing_tool):
    functions = [
        make("a", "S_NOP 1"),
        known_bug("lcf-combine-erases-next-instr", "crashes"),
        make("b", "S_NOP 2"),
        make("unverified", UNDEFINED_USE),
        known_bug("lcf-combine-stale-kill", "breaks"),
        make("unreadable", "$vgpr0 = V_NO_SUCH_THING 0"),
        make("c", "S_NOP 3"),
    ]
    functions[0].calling_convention = convention
    try:
        llvm = open_llvm(command)
    except LlvmError as error:
        missing_tool(str(error))
    outcomes = run_passes(llvm, functions, LCF)
    assert [o.verdict for o in outcomes] == [
        "ok", "crash", "ok", "invalid-input", "verifier", "invalid-input", "ok"
    ]  # fmt: skip
    assert ["S_NOP 1" in outcomes[0].text, "S_NOP 2" in outcomes[2].text] == [True, True]
    assert "SI Lower control flow" in outcomes[1].message
    assert "undefined physical register" in outcomes[3].message
    assert "killed virtual register" in outcomes[4].message
    assert "V_NO_SUCH_THING" in outcomes[5].message


def test_without_the_verifier_bad_output_is_printed(llc, known_bug):
    (outcome,) = run_passes(llc, [known_bug("lcf-combine-stale-kill", "f")], LCF, verify=False)
    assert outcome.verdict is Verdict.OK
    assert "SI_IF" not in outcome.text


def test_each_function_is_read_for_its_own_target(llc, make):
    line = "$vgpr0 = V_MOV_B32_dpp undef $vgpr0, undef $vgpr0, 304, 15, 15, 0, implicit $exec"
    outcomes = verify(llc, [make(cpu, line, cpu) for cpu in ("gfx900", "gfx1030", "gfx803")])
    assert [o.verdict for o in outcomes] == ["ok", "invalid-input", "ok"]


@pytest.mark.parametrize("convention", ["", "amdgpu_ps"])
def test_names_may_be_repeated_empty_or_odd(llc, make, convention):
    names = ["f", "f", "", "", 'it\'s "odd": é', "7", "true"]
    functions = [make(name, f"S_NOP {n}") for n, name in enumerate(names)]
    functions[0].calling_convention = convention
    for n, (function, outcome) in enumerate(zip(functions, verify(llc, functions), strict=True)):
        assert f"S_NOP {n}" in outcome.text
        assert parse_function(outcome.text, function).name == names[n]


WITH_IR = """\
--- |
  @table = addrspace(1) global i32 0
  @other = alias void (), ptr @unused
  define internal void @0(ptr addrspace(1) %p) { ret void }
  define internal void @1(ptr addrspace(1) %q) { ret void }
  define void @unused() { ret void }
...
---
name: ''
body: |
  bb.0:
    GLOBAL_STORE_DWORD undef $vgpr0_vgpr1, undef $vgpr0, 0, 0, implicit $exec :: (store (s32) into %ir.p, addrspace 1)
    S_ENDPGM 0
...
---
name: ''
body: |
  bb.0:
    $sgpr0_sgpr1 = SI_PC_ADD_REL_OFFSET target-flags(amdgpu-rel32-lo) @0, target-flags(amdgpu-rel32-hi) @other, implicit-def $scc
    GLOBAL_STORE_DWORD undef $vgpr0_vgpr1, undef $vgpr0, 0, 0, implicit $exec :: (store (s32) into %ir.q, addrspace 1)
    S_ENDPGM 0
...
"""


def test_anonymous_functions_find_their_own_ir(llc):
    module = parse_module(WITH_IR, Target("gfx900"))
    first, second = module.functions
    outcomes = run_passes(llc, [second, second, first], LCF, module.ir)
    assert [o.message for o in outcomes] == ["", "", ""]
    assert ["%ir.q" in o.text for o in outcomes] == [True, True, False]
    assert ") @0," in outcomes[0].text


def test_a_chain_runs_every_pass(llc, make):
    function = make("f", "$sgpr0_sgpr1 = S_MOV_B64_term 0")
    (outcome,) = run_passes(llc, [function], [*LCF, "si-optimize-exec-masking"])
    assert "= S_MOV_B64 0" in outcome.text


def test_a_disconnected_live_range_is_the_inputs_fault(llc, make):
    lines = ["%0:sreg_32 = S_MOV_B32 1", "S_NOP 0, implicit %0"] * 2
    (outcome,) = run_passes(llc, [make("f", "\n    ".join(lines))], ["si-wqm"])
    assert outcome.verdict is Verdict.INVALID_INPUT
    assert "connected components" in outcome.message


def test_a_hang_is_pinned_on_its_function(llc22, script, make):
    body = f'text=$(cat)\ncase $text in *hangs*) while :; do :; done;; esac\necho "$text" | {llc22} "$@"'
    llvm = open_llvm(script("llc", body))
    outcomes = run_passes(llvm, [make("a"), make("hangs")], LCF, seconds=1)
    assert [o.verdict for o in outcomes] == ["ok", "timeout"]


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [
        ("exit 139", "crash"),
        ("exit 1", "crash"),
        ("exit 0", "crash"),
        ("echo 'LLVM ERROR: no' >&2; exit 1", "crash"),
        (r"printf '*** Bad machine code: x ***\n- function: bad\n' >&2; exit 1", "verifier"),
    ],
)
def test_a_valid_input_is_not_blamed_however_the_pass_fails(llc22, script, make, ending, verdict):
    body = f'text=$(cat)\ncase "$* $text" in *si-lower*bad*) {ending};; esac\n'
    llvm = open_llvm(script("llc", f'{body}echo "$text" | {llc22} "$@"'))
    outcomes = run_passes(llvm, [make("a"), make("bad")], LCF)
    assert [o.verdict for o in outcomes] == ["ok", verdict]


def test_a_script_may_write_much_to_its_errors_by_name(llc22, script):
    noisy = script("llc", f'{llc22} "$@"; head -c 300000 /dev/zero > /dev/stderr')
    stderr = open_llvm(noisy).run(["-no-such-option"], b"", 30).stderr
    assert "-no-such-option" in stderr
    assert stderr.count("\0") == 300_000


def test_what_a_stalled_script_started_ends_with_it(llc22, script, tmp_path, eventually):
    body = f'[ "$1" = --version ] && exec {llc22} "$@"\nsleep 600 & echo $! >{tmp_path}/pid; wait'
    assert open_llvm(script("llc", body)).run(["-"], b"", 0.5).timed_out
    command = Path("/proc", (tmp_path / "pid").read_text().strip(), "cmdline")
    assert eventually(lambda: not (command.exists() and command.read_text()))


def test_one_long_function_gets_more_time_than_many_short_ones(llc22, script, make, tmp_path):
    llvm = open_llvm(script("llc", f'ulimit -t > {tmp_path}/limit; exec {llc22} "$@"'))

    def limit(functions, nops):
        batch = [make(f"f{n}") for n in range(functions)]
        for function in batch:
            function.blocks[-1].instrs[-1:-1] = [Instr("S_NOP", [0]) for _ in range(nops)]
        assert {outcome.verdict for outcome in verify(llvm, batch)} == {Verdict.OK}
        return int((tmp_path / "limit").read_text())

    assert limit(1, 40_000) > 1.5 * limit(40, 1000)


def test_a_killed_llc_costs_only_a_retry(llc22, script, make, tmp_path):
    flag = tmp_path / "kill"
    llvm = open_llvm(script("llc", f'rm {flag} 2>/dev/null && kill -9 $$\nexec {llc22} "$@"'))
    flag.touch()
    assert verify(llvm, [make("f")])[0].verdict is Verdict.OK
    assert not flag.exists()


def test_a_bad_option_is_not_blamed_on_a_function(llc, make):
    with pytest.raises(LlvmError, match="no-such-option"):
        run_passes(llc, [make("f")], LCF, extra_args=["-no-such-option"])


@given(st.lists(st.sampled_from(["ok", "ok", "named", "unnamed"]), max_size=300))
def test_isolation_finds_exactly_the_members_at_fault(fates):
    def attempt(group):
        for n in group:
            if fates[n] != "ok":
                return Aborted(Failure(Verdict.CRASH, str(n)), n if fates[n] == "named" else None)
        return {n: n for n in group}

    expected = [n if f == "ok" else Failure(Verdict.CRASH, str(n)) for n, f in enumerate(fates)]
    assert isolate(range(len(fates)), attempt) == dict(enumerate(expected))


def test_a_hang_that_names_nobody_is_waited_for_only_four_times():
    hangs = []

    def attempt(group):
        if 200 not in group:
            return dict.fromkeys(group)
        hangs.append(len(group))
        return Aborted(Failure(Verdict.TIMEOUT, ""), None)

    assert [n for n, result in isolate(range(250), attempt).items() if result] == [200]
    assert hangs == [250, 15, 1, 1]


def test_frequent_crashes_cost_one_run_each_and_linear_work():
    sizes = []

    def attempt(group):
        sizes.append(len(group))
        bad = next((n for n in group if n % 10 == 9), None)
        return dict.fromkeys(group) if bad is None else Aborted(Failure(Verdict.CRASH, ""), bad)

    isolate(range(2000), attempt)
    assert len(sizes) == 200 + 1
    assert sum(sizes) < 7 * 2000
