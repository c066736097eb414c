"""What llc makes of division, square roots and conversions gives the IEEE result when it runs."""

import math
import random
import subprocess
from fractions import Fraction

import numpy as np
import pytest

from oracle.semantics.value import concat
from pylower.mir.parser import parse_module
from tests.semantics import exact
from tests.semantics.waves import Waves, value

ROWS = 12
FLOATS = {"half": 16, "float": 32, "double": 64}


def quotient(a, b, signed, width):
    a, b = (n - (signed and n >> width - 1 << width) for n in (a, b))
    return int(Fraction(a, b)) if b else None


def remainder(a, b, signed, width):
    return a - b * quotient(a, b, signed, width) if b else None


def ldexp(a, power):
    return Fraction(a) * Fraction(2) ** power if math.isfinite(a) and a else a


def cases():
    """The name, the type, the IR that gives %r from %a and %b, and the right bits."""
    for kind, width in FLOATS.items():

        def on_floats(function, width=width):
            return lambda a, b: exact.pattern(
                function(exact.number(a, width), exact.number(b, width)), width
            )

        def scaled(a, b, width=width):
            return exact.pattern(
                ldexp(exact.number(a, width), b % 4096 - 2048 >> 6 * (width < 64)), width
            )

        power = f"%i = bitcast {kind} %b to i{width}\n %t = trunc i{width} %i to i12\n %z = zext i12 %t to i32"
        power += f"\n %s = sub i32 %z, 2048\n %p = ashr i32 %s, {6 * (width < 64)}"
        frexp = f"%m = call {{{kind}, i32}} @llvm.frexp({kind} %a)\n %r = extractvalue {{{kind}, i32}} %m, 0"
        yield f"fdiv_{kind}", kind, f"%r = fdiv {kind} %a, %b", on_floats(exact.quotient)
        yield (
            f"sqrt_{kind}",
            kind,
            f"%r = call {kind} @llvm.sqrt({kind} %a)",
            on_floats(lambda a, b: exact.root(a)),
        )
        yield f"frexp_{kind}", kind, frexp, on_floats(lambda a, b: math.frexp(a)[0])
        yield (
            f"ldexp_{kind}",
            kind,
            f"{power}\n %r = call {kind} @llvm.ldexp({kind} %a, i32 %p)",
            scaled,
        )
    for width in (8, 16, 32, 64):
        for name, function in (("div", quotient), ("rem", remainder)):
            for sign in "us":
                yield (
                    f"{sign}{name}_i{width}",
                    f"i{width}",
                    f"%r = {sign}{name} i{width} %a, %b",
                    lambda a, b, f=function, s=sign, w=width: f(a, b, s == "s", w),
                )
    yield (
        "uitofp",
        "i64",
        "%f = uitofp i64 %a to double\n %r = bitcast double %f to i64",
        lambda a, b: exact.pattern(a, 64),
    )


def operands(rng, kind, count):
    if kind in FLOATS:
        return exact.samples(rng, FLOATS[kind], count)
    width = int(kind[1:])
    edges = [1, 2, 3, 2**width - 1, 2 ** (width - 1) - 1, 2 ** (width - 1) + 1]
    return [
        rng.choice(
            [
                rng.choice(edges),
                rng.getrandbits(width),
                rng.getrandbits(width) >> rng.randrange(width),
            ]
        )
        for _ in range(count)
    ]


@pytest.mark.parametrize("cpu", ["gfx600", "gfx900", "gfx1030", "gfx1200"])
def test_the_result_is_exact(cpu, llc22):
    chosen = {name: rest for name, *rest in cases() if cpu != "gfx600" or "half" not in name}
    ir = "".join(
        f"define {k} @{name}({k} %a, {k} %b) {{\n {body}\n ret {k} %r\n}}\n"
        for name, (k, body, _) in chosen.items()
    )
    command = [llc22, "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-stop-after=branch-relaxation"]
    command.append("-amdgpu-bypass-slow-div=0")
    mir = subprocess.run(
        command, input=ir, capture_output=True, text=True, check=True, timeout=120
    ).stdout
    wrong = {}
    for fn in parse_module(mir).functions:
        kind, _, right = chosen[fn.name]
        width = FLOATS.get(kind) or int(kind[1:])
        waves, rng = Waves(cpu), random.Random(fn.name)
        a, b = (
            np.array(operands(rng, kind, ROWS * waves.size), object).reshape(ROWS, -1) for _ in "ab"
        )
        for number, word in enumerate(
            concat(*[value(x, max(width, 32)) for x in (a, b)]).split(32)
        ):
            waves[f"$vgpr{number}"] = word
        for instr in list(fn.instrs())[:-1]:
            waves.execute(instr)
        found = waves["$vgpr0_vgpr1"].bits(0, width)
        assert found.undef is None, fn.name
        for x, y, bits in zip(a.flat, b.flat, found.data.ravel().tolist(), strict=True):
            bits = (
                exact.pattern(exact.number(bits, width), width) if kind in FLOATS else bits
            )  # Any NaN.
            if (expected := right(x, y)) is not None and expected % 2**width != bits:
                wrong.setdefault(fn.name, f"{x:#x}, {y:#x}: {bits:#x} for {expected:#x}")
    assert wrong == {}
