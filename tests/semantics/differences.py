"""Where the simulator deliberately departs from the pseudocode in AMD's manuals.

Each entry rewrites the pseudocode of some instructions, which is then checked like the rest.
Beyond these, every computed NaN is the same one here, and the functions in `APPROXIMATE` may be an
ulp away.
"""

from typing import NamedTuple

APPROXIMATE = r"V_(S_)?(RSQ|EXP|LOG|SIN|COS)_"


class Difference(NamedTuple):
    instructions: str
    reason: str
    """With its source."""
    rewrites: dict[str, str]
    """Regular expressions, each with its replacement."""


FLUSH = "FLUSH = lambda(x) (exponent(x) == 0 ? x * 0 : x);"
TINY = "TINY = lambda(x) (exponent(x) == 0);"

DIFFERENCES = [
    Difference(
        r"V_(S_)?(RCP(_IFLAG)?|RSQ|SQRT|EXP|LOG)_F32",
        "They flush denormals, says the text beside the pseudocode, and LLVM scales around them.",
        {r"D0.f32 = ([^;]*)": rf"{FLUSH} D0.f32 = FLUSH(\1)", r"S0.f32": "FLUSH(S0.f32)"},
    ),
    Difference(
        r"V_(MAD(AK|MK|_LEGACY)?|MAC)_F16|V_MAD_MIX\w+",
        "They have no denormals, which is why LLVM selects them only where MODE flushes those "
        "(SITargetLowering::isFMADLegal and isFPExtFoldable).",
        {
            r"(\w+(?:\.f16|\[\d\])) \* (\S+) \+ (\w+(?:\.f16|\[\d\]))": r"FLUSH(FLUSH(FLUSH(\1) * FLUSH(\2)) + FLUSH(\3))",
            r"\A": FLUSH,
        },
    ),
    Difference(
        r"V_(MADAK|MADMK|MAC)_F16",
        "On gfx9 they keep the high half (LLVM's GCNSubtarget::zeroesHigh16BitsOfDest).",
        {r"\{ 16'0,": "{ D0[31 : 16],"},
    ),
    Difference(
        r"V_(SIN|COS)_F(16|32)",
        "The angle is in turns, and the text says that any is reduced, so 2 * pi times it is not rounded.",
        {r"(S0.f\d+) \* \d+'F\(PI \* 2.0\)": r"(64'F(\1) - trunc(64'F(\1))) * PI * 2.0"},
    ),
    Difference(
        r"[SV]_RNDNE_F\d+",
        "LLVM selects it for rint. The pseudocode loses the sign of a zero, and rounds in adding a half.",
        {r"(?s)\AD0.(f\d+) = .*": r"D0.\1 = rint(S0.\1)"},
    ),
    Difference(
        r"V_FRACT_F\d+",
        "The result is less than one: LLVM selects it for min(x - floor(x), nextafter(1, 0)) "
        "(AMDGPUCodeGenPrepare's matchFractPat).",
        {r"\AD0.f(\d+) = .*": r"\g<0>; if D0.f\1 == 1.0 then D0.u\1 -= 1 endif"},
    ),
    Difference(
        r"V_FREXP_EXP_\w+",
        "It is C's frexp, says the text, and LLVM selects it so: zero gives 0, and a denormal its true exponent.",
        {r"exponent\((S0.f\d+)\) - \d+ \+ 1": r"frexp_exponent(\1)"},
    ),
    Difference(
        r"V_MED3(_NUM)?_F\d+",
        "The pseudocode's == takes -0 for +0, so its result would depend on the order of the sources. LLVM commutes them.",
        {r"(v_max3\w+\(.*?\)) == (S\d.f\d+)": r"\1 == \2 && sign(\1) == sign(\2)"},
    ),
    Difference(
        r"V_M(IN|AX)_F\d+",
        "CDNA's cases for +0 and -0 can only mean to tell them apart, as RDNA's do.",
        {
            r"(S\d.f\d+)(\)?) == \+0.0": r"\1\2 == 0.0 && !sign(\1)",
            r"(S\d.f\d+)(\)?) == -0.0": r"\1\2 == 0.0 && sign(\1)",
        },
    ),
    Difference(
        r"V_DIV_SCALE_F\d+",
        "As written it cannot give a right quotient, which LLVM's LowerFDIV32 and LowerFDIV64 rely on. "
        "DENORM is any magnitude under the smallest normal in the operands' own width, a huge denominator is "
        "scaled down, and a source that is not scaled is passed on.",
        {
            r"64'F\((S1.f32)\) == DENORM": r"\1 == DENORM",
            r"1.0 / S1.f32": "1.0F / S1.f32",
            r"((?:[\w.]+ / )?S1.f\d+) == DENORM.f\d+": r"TINY(\1)",
            r"(?s)(&& \(TINY.*?ldexp\(S0.f\d+, )": r"\1-",
            r"VCC = 0x1LL": "VCC = -1",
            r"\A(?=(?s:.*?)S2.(f\d+))": rf"{TINY} D0.\1 = S0.\1;",
        },
    ),
    Difference(
        r"V_DIV_FMAS_F\d+",
        "It undoes V_DIV_SCALE, so it scales by as much, in either direction, and before rounding. "
        "Otherwise LLVM's division would be wrong, as `test_expansions` shows.",
        {
            r"2.0F \*\* 32 \* fma\((.*?)\)": r"scaled_fma(\1, exponent(S2.f32) > 127 ? 64 : -64)",
            r"2.0 \*\* 64 \* fma\((.*?)\)": r"scaled_fma(\1, exponent(S2.f64) > 1023 ? 128 : -128)",
        },
    ),
    Difference(
        r"V_DIV_FIXUP_F(32|64)",
        "An overflow shows in the quotient. The denominator cannot have that exponent by then.",
        {
            r"exponent\(S1(.f\d+)\) ==": r"exponent(S0\1) ==",
            r"UNDERFLOW_F\d+": "0.0",
            r"OVERFLOW_F\d+": "INF",
        },
    ),
    Difference(
        r"V_TRIG_PREOP_F64",
        "The 53 bits are the highest that are left after the shift, as the text and LLVM's constant folding "
        "of amdgcn.trig.preop have it. The result is rounded toward zero.",
        {
            r"result = .*": "result = (TWO_OVER_PI << shift)[1200 : 1148];",
            r"ldexp\(result, scale\)": "truncated(result, scale)",
        },
    ),
    Difference(
        r"V_MULLIT_F32",
        "Zero times anything is zero, says the text beside the pseudocode.",
        {r"S0.f32 \* S1.f32": r"S0.f32 == 0.0F || S1.f32 == 0.0F ? 0.0F : \g<0>"},
    ),
    Difference(r"V_BITOP3_B\d+", "A slip: the destination is D0.", {r"\bD\.b": "D0.b"}),
    Difference(r"V_FMAC_DX9_ZERO_F32", "A slip: the addend is D0.", {r"S2": "D0"}),
    Difference(
        r"V_PK_MOV_B32", "A slip: the registers have 64 bits.", {r"([SD]\d).u32\[": r"\1.u64["}
    ),
]
