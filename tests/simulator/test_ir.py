"""What a later stage of IR may do otherwise than its source, and what it may not."""

import subprocess
from functools import cache

import pytest

from oracle.ir_judge import IrFunction, IrReference
from oracle.judge import Context
from oracle.stages.ir.order import Order
from pylower.ir.parser import parse_module
from pylower.mir.parser import parse_module as parse_mir
from pylower.mir.target import Target

PRELUDE = """
@lds = addrspace(3) global [4 x i32] poison, align 4
define amdgpu_cs void @f(ptr addrspace(1) inreg %p, i32 inreg %n, i32 %a, i32 %b, float %x, float %y, float %z) {attributes} {{
entry:
  %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %out = getelementptr i64, ptr addrspace(1) %p, i32 %lane
  %c = icmp ult i32 %a, %b
  {body}
  ret void
}}
!0 = !{{float 2.5}}
"""
FLUSH = '"denormal-fp-math-f32"="preserve-sign"'


def function(body, attributes=""):
    """A body that ends in `-> TYPE` stores its `%r`."""
    code, _, type_ = body.partition(" -> ")
    code += f"; store {type_} %r, ptr addrspace(1) %out" * bool(type_)
    text = PRELUDE.format(body=code.replace("; ", "\n  "), attributes=attributes)
    module = parse_module(text)
    return IrFunction(module, module.functions["f"]), text


@cache
def signature_as_selected(llc, attributes):
    target = Target("gfx1100", triple="amdgcn-amd-amdpal")
    text = function("%r = load i32, ptr addrspace(3) @lds -> i32", attributes)[1]
    command = [llc, *target.llc_args(), "-stop-after=finalize-isel", "-o", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return parse_mir(done.stdout, target=target).functions[0]


@pytest.fixture
def reference(llc22):
    def make(body, attributes=""):
        first = signature_as_selected(llc22, attributes)
        return IrReference(function(body, attributes)[0], first, Context(), thorough=False)

    return make


MAD = "%m = fmul {0} float %x, %y; %r = fadd {0} float %m, %z -> float"
FMA = "%r = call float @llvm.fma.f32(float %x, float %y, float {}) -> float"
SIGN_OF = "; %s = fcmp ogt float %v, 0.0; %r = zext i1 %s to i32 -> i32"
ROUNDING_ERROR = (
    "%m = fmul float %x, %y; %k = fneg float %m; %v = call float @llvm.{}.f32(float %x, float %y, float %k)"
    + SIGN_OF
)
BY_INVERSE = "%i = fdiv float {}, %y; %r = fmul float %x, %i -> float"
BALLOT = "%r = call i32 @llvm.amdgcn.ballot.i32(i1 true)"
IN_BRANCH = "br i1 %c, label %then, label %join; then:; {}; br label %join; join:; {}"
STORE = "store {} i32 {}, ptr addrspace(1) %out"
ATOMIC = "%r = atomicrmw add ptr addrspace(1) %p, i32 %a {} -> i32"

REFINEMENTS = {
    "poison may become anything": (
        "%s = add nsw i32 %a, 1; %r = icmp sgt i32 %s, %a -> i1",
        "%r = or i1 true, true -> i1",
        "%s = add i32 %a, 1; %r = icmp sgt i32 %s, %a -> i1",
    ),
    "undef is not poison": (
        "%u = shl i32 %a, 32; %r = and i32 %u, 1 -> i32",
        "%r = or i32 2, 0 -> i32",
        "%r = and i32 undef, 1 -> i32",
    ),
    "contract": (MAD.format("contract"), FMA.format("%z"), MAD.format("")),
    "a compare of a loose float": (
        ROUNDING_ERROR.format("fmuladd"),
        "%m = fmul float %x, %y; %v = fsub float %m, %m" + SIGN_OF,
        ROUNDING_ERROR.format("fma"),
    ),
    "arcp": (
        "%r = fdiv arcp float %x, %y -> float",
        BY_INVERSE.format("1.0"),
        "%r = fdiv float %x, %y -> float",
    ),
    "nsz": (
        "%r = fadd nsz float %x, 0.0 -> float",
        "%r = fadd float %x, -0.0 -> float",
        "%r = fadd float %x, 0.0 -> float",
    ),
    "reassoc": (
        "%s = fadd reassoc float %x, %y; %r = fadd reassoc float %s, %z -> float",
        "%s = fadd float %z, %y; %r = fadd float %s, %x -> float",
        "%s = fadd float %x, %y; %r = fadd float %s, %z -> float",
    ),
    "an alloca's address": (
        "%m = alloca i32, addrspace(5); %r = ptrtoint ptr addrspace(5) %m to i32 -> i32",
        "%r = or i32 8, 0 -> i32",
        "%r = ptrtoint ptr addrspace(3) @lds to i32 -> i32",
    ),
    "only a plain store may be dropped": (
        f"{STORE.format('', '%a')}; {STORE.format('volatile', '%b')}",
        STORE.format("volatile", "%b"),
        f"{STORE.format('volatile', '%a')}; {STORE.format('volatile', '%b')}",
    ),
    "an atomic's scope": (
        ATOMIC.format('syncscope("workgroup") acquire'),
        ATOMIC.format('syncscope("workgroup") seq_cst'),
        ATOMIC.format('syncscope("agent") acquire'),
    ),
    "atomics on two sides of a branch": (
        "br i1 %c, label %t, label %e; t:; %u = atomicrmw xchg ptr addrspace(1) %p, i32 1 monotonic; br label %j;"
        " e:; %v = atomicrmw xchg ptr addrspace(1) %p, i32 2 monotonic; br label %j; j:",
        "%d = xor i1 %c, true; br i1 %d, label %e, label %t; t:; %u = atomicrmw xchg ptr addrspace(1) %p, i32 1 monotonic;"
        " br label %j; e:; %v = atomicrmw xchg ptr addrspace(1) %p, i32 2 monotonic; br label %j; j:",
        "br i1 %c, label %t, label %e; t:; %u = atomicrmw xchg ptr addrspace(1) %p, i32 1 monotonic; br label %e;"
        " e:; %v = atomicrmw xchg ptr addrspace(1) %p, i32 3 monotonic",
    ),
}
"""A source, what it may become, and a stricter source that may not become that."""


@pytest.mark.parametrize("name", REFINEMENTS)
def test_a_rewrite_is_right_just_where_the_source_allows_it(reference, name):
    loose, rewrite, strict = REFINEMENTS[name]
    candidate = function(rewrite)[0]
    is_all_undefined = name in ("undef is not poison", "an alloca's address")
    assert reference(loose).judge(candidate).verdict == (
        "inconclusive" if is_all_undefined else "ok"
    )
    assert reference(strict).judge(candidate).verdict == "miscompile"


@pytest.mark.parametrize(
    ("source", "wrong"),
    [
        (MAD.format("fast"), FMA.format("%x")),
        ("%r = fdiv fast float %x, %y -> float", BY_INVERSE.format("0x3FF0004000000000")),
        ("%r = fdiv float %x, %y, !fpmath !0 -> float", "%r = fdiv float %y, %x -> float"),
        ("%r = call float @llvm.exp.f32(float %x) -> float", "%r = call float @llvm.exp2.f32(float %x) -> float"),
        ("%r = call float @llvm.sin.f32(float %x) -> float", "%r = call float @llvm.cos.f32(float %x) -> float"),
        (IN_BRANCH.format(f"{BALLOT}; {STORE.format('', '%r')}", "%e = or i1 0, 0"),
         f"{BALLOT}; " + IN_BRANCH.format(STORE.format("", "%r"), "%e = or i1 0, 0")),
    ],
)  # fmt: skip
def test_looseness_does_not_hide_a_wrong_operand(reference, source, wrong):
    assert reference(source).judge(function(source)[0]).verdict == "ok"
    assert reference(source).judge(function(wrong)[0]).verdict == "miscompile"


def test_flushing_is_allowed_but_only_canonicalize_must(reference):
    unflushed = function(
        "%r = fneg float %m -> float".replace("%r", "%m = fneg float %x; %r"), FLUSH
    )[0]
    assert reference("%r = fmul float %x, 1.0 -> float", FLUSH).judge(unflushed).verdict == "ok"
    canonical = "%r = call float @llvm.canonicalize.f32(float %x) -> float"
    assert reference(canonical, FLUSH).judge(unflushed).verdict == "miscompile"


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("%r = udiv i32 %a, 0 -> i32", "%r = udiv in %entry divides by zero"),
        ("%r = load i64, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @lds, i32 3), align 4 -> i64", "is out of bounds"),
        ("%m = alloca i64, addrspace(5); %q = getelementptr i8, ptr addrspace(5) %m, i32 1; store i16 0, ptr addrspace(5) %q", "store in %entry is misaligned"),
        ("br i1 poison, label %t, label %e; t:; br label %e; e:", "branches on poison"),
    ],
)  # fmt: skip
def test_undefined_behaviour_on_every_wave_is_said_with_its_place(reference, body, said):
    problem = reference(body).problem
    assert problem.verdict == "inconclusive"
    assert "undefined behaviour" in problem.detail
    assert said in problem.detail


def test_a_lane_that_divides_by_zero_does_not_cost_the_others(reference):
    source = reference("%r = sdiv i32 %a, %b -> i32")
    wrong = "%q = sdiv i32 %a, %b; %m = icmp eq i32 %a, -2147483648; %l = icmp eq i32 %b, 2147483647; %t = and i1 %m, %l; %r = select i1 %t, i32 0, i32 %q -> i32"
    assert source.judge(function(wrong)[0]).verdict == "miscompile"
    assert not source.well_defined
    assert reference("%d = or i32 %b, 1; %r = udiv i32 %a, %d -> i32").well_defined


def test_an_intrinsic_without_a_meaning_is_named(reference):
    unknown = reference("%r = call i32 @llvm.amdgcn.no.such.thing.i32(i32 %a) -> i32")
    assert unknown.unsupported == "no meaning for llvm.amdgcn.no.such.thing.i32"


def test_a_cycle_is_served_before_its_exits():
    edges = {"a": "b", "b": "xc", "c": "dy", "d": "cb", "x": "z", "y": "z", "z": ""}
    order = Order("a", edges)
    assert order.names[:4] == list("abcd")
    assert [order.names[n] for n in order.following(3)][:2] == ["c", "b"]
    assert {order.names[n] for n in order.unordered(set(range(7)))} == {"x", "y"}
    assert not Order("a", {"a": "bc", "b": "c", "c": "b"}).cycles[0].is_reducible
