"""What the pseudocode does not settle: modifiers, halves, DPP, MODE, pseudos and unknown opcodes.

`tests/pairs` has more, as rewrites for the judge.
"""

import re

import pytest

from oracle.semantics.binding.layout import layouts
from oracle.semantics.meaning import Meaning
from oracle.semantics.operations import OPERATIONS
from oracle.semantics.state import UnsupportedError
from pylower.isa import table
from pylower.isa.opcodes import opcode
from tests.semantics import exact
from tests.semantics.waves import Waves, run

LANES = list(range(64))
ONE, TWO, HALF, NAN = (exact.pattern(x, 32) for x in (1.0, 2.0, 0.5, float("nan")))
SIGN = 1 << 31


def test_every_opcode_of_every_release_fits_its_function():
    found = [
        opcode(name, len(each.operands))
        for name in table.names()
        if name[:2] in ("S_", "V_")
        for each in table.descriptions(name)
    ]
    modelled = [each for each in found if each.operation in OPERATIONS or each.components]
    assert len(modelled) > 4000
    assert [each for each in modelled if not all(part.function for part in layouts(each))] == []


@pytest.mark.parametrize(
    ("cpu", "line", "expected"),
    [
        ("gfx803", "V_MAC_F16_e32 $vgpr1, $vgpr1, $vgpr0", 0x0000_4600),
        ("gfx900", "V_MAC_F16_e32 $vgpr1, $vgpr1, $vgpr0", 0xAAAA_4600),
        ("gfx900", "V_FMA_F16_e64 0, $vgpr1, 0, $vgpr1, 0, 0, 0, 0", 0x0000_4400),
        ("gfx900", "V_FMA_F16_gfx9_e64 8, $vgpr1, 4, $vgpr1, 0, 0, 0, 0", 0x4600_4000),
        ("gfx900", "V_MAD_MIXHI_F16 12, $vgpr1, 8, $vgpr1, 0, 0, 0, $vgpr0, 0, 0", 0x4600_4000),
        ("gfx1100", "V_ADD_F16_fake16_e32 $vgpr1, $vgpr1", 0xAAAA_4400),
        ("gfx1100", "V_ADD_F16_t16_e64 0, $vgpr1, 0, $vgpr1, 0, 0", 0xAAAA_4400),  # LLVM 16's.
        ("gfx1100", "V_CVT_F32_F16_t16_e64 1, $vgpr1_hi16, 0, 0, 0", 0xC040_0000),
        ("gfx900", "V_MOV_B32_sdwa 1, $vgpr0, 0, 6, 0, 3", 0xFFFF_FFAA),  # sext up to LLVM 20.
        ("gfx900", "V_MOV_B32_sdwa 16, $vgpr0, 0, 6, 0, 3", 0xFFFF_FFAA),
        ("gfx900", "V_CNDMASK_B32_sdwa 1, $vgpr1, 1, $vgpr1, 0, 6, 0, 5, 5", 0x8000_4200),
        ("gfx900", "V_CNDMASK_B32_sdwa 16, $vgpr0, 16, $vgpr0, 0, 6, 0, 5, 5", 0xAAAA),  # No sext.
        ("gfx900", "V_PK_ADD_U16 8, $vgpr1, 8, -2, 0, 0, 0, 0, 0", 0x41FF_3FFE),
        ("gfx900", "V_PK_SUB_U16 8, $vgpr1, 8, $vgpr0, 1, 0, 0, 0, 0", 0),
    ],
)
def test_halves(cpu, line, expected):
    assert (
        run(f"$vgpr0 = {line}", cpu, vgpr0=0xAAAA_4000, vgpr1=0x4200_4000, vcc=0).number("$vgpr0")
        == expected
    )


def test_the_other_half_of_a_new_virtual_register_is_undefined():
    waves = run(
        "%0:vgpr_32 = V_MOV_B32_e32 7\n%0:vgpr_32 = V_ADD_NC_U16_e64 0, 1, 0, 2, 0, 0", "gfx1030"
    )
    assert (waves["%0"].bits(0, 16).as_int(), waves["%0"].undefined_bits.as_int()) == (
        3,
        0xFFFF_0000,
    )


@pytest.mark.parametrize(
    ("cpu", "mode", "source", "clamp", "omod", "expected"),
    [
        ("gfx900", 0x1C0, ONE, 0, 1, TWO),
        ("gfx900", 0x3C0, ONE, 0, 1, ONE),
        ("gfx900", 0x1F0, ONE, 0, 1, ONE),
        ("gfx1200", 0x0F0, ONE, 0, 3, HALF),
        ("gfx900", 0x1C0, SIGN, 0, 2, 0),
        ("gfx900", 0x1C0, HALF, 1, 2, ONE),
        ("gfx900", 0x3F0, SIGN, 1, 0, 0),
        ("gfx900", 0x3F0, NAN, 1, 0, 0),
        ("gfx900", 0x2F0, NAN, 1, 0, NAN),
        ("gfx1200", 0x0F0, NAN, 1, 0, 0),
    ],
)
def test_output_modifiers(cpu, mode, source, clamp, omod, expected):
    line = f"$vgpr0 = V_MUL_F32_e64 0, {source}, 0, {ONE}, {clamp}, {omod}"
    assert run(line, cpu, mode=mode).number("$vgpr0") == expected


@pytest.mark.parametrize(("cpu", "expected"), [("gfx803", 1), ("gfx900", 0)])
def test_maxima_flush_denormals_from_gfx9(cpu, expected):
    assert (
        run("$vgpr0 = V_MAX_F32_e64 0, 1, 0, 1, 0, 0", cpu, mode=0x3C0).number("$vgpr0") == expected
    )


@pytest.mark.parametrize(
    ("cpu", "expected"), [("gfx900", 0), ("gfx1030", 0), ("gfx942", 1), ("gfx1100", 1)]
)
def test_the_scc_of_a_maximum_of_equals(cpu, expected):
    assert run("$sgpr0 = S_MAX_U32 5, 5", cpu).number("$scc") == expected


def test_each_wave_computes_under_its_own_mode():
    waves = run(
        f"S_SETREG_B32 $sgpr0, 2049\n$vgpr0 = V_ADD_F32_e32 {ONE}, $vgpr1\n$sgpr1 = S_GETREG_B32 6145",
        sgpr0=[[0], [1], [6]],
        vgpr1=1,
    )
    assert waves["$vgpr0"].data[:, 0].tolist() == [ONE, ONE + 1, ONE]
    assert waves["$sgpr1"].data.ravel().tolist() == [0, 1, 2]


def test_another_hardware_register_is_stable_and_a_write_to_it_is_observed():
    waves = run(
        "$sgpr0 = S_GETREG_B32 -2044\nS_SETREG_IMM32_B32 7, 2051\n$sgpr1 = S_GETREG_B32 -2044"
    )
    assert waves.number("$sgpr0") == waves.number("$sgpr1") is not None
    assert waves.observed == [(("hwreg", 3, 0, 2), [3])]


def test_fast_math_flags_count_only_in_a_loose_run():
    line = f"$vgpr0 = nsz V_MUL_F32_e64 0, 0, 0, {ONE}, 0, 0"
    assert run(line).number("$vgpr0") == 0
    assert Waves(loose=["nsz"]).run(line)["$vgpr0"].undefined_bits.as_int() == SIGN


def test_masks_are_zero_in_inactive_lanes_and_cmpx_writes_exec():
    waves = run(
        "$vgpr1 = V_ADD_CO_U32_e32 -1, $vgpr0\n$sgpr0_sgpr1 = V_CMPX_GT_U32_e64 6, $vgpr0",
        exec=0xF1,
        vgpr0=LANES,
    )
    assert [waves.number(name) for name in ("$vcc", "$sgpr0_sgpr1", "$exec")] == [0xF0, 0x31, 0x31]


def test_vcc_is_its_low_half_in_wave32():
    waves = run(
        "V_CMP_EQ_U32_e32 3, $vgpr0, implicit-def $vcc", "gfx1030", vgpr0=LANES[:32], vcc=-1
    )
    assert waves.number("$vcc") == 0xFFFF_FFFF_0000_0008


def test_the_undef_mask_of_a_select_is_read():
    assert run("$vgpr0 = V_CNDMASK_B32_e64 0, 1, 0, 2, undef $sgpr0_sgpr1", sgpr0_sgpr1=1).lanes(
        "$vgpr0"
    )[:2] == [2, 1]


def test_scalar_arithmetic_on_an_illegal_copy_is_per_lane():
    text = """%0:sreg_32 = COPY $vgpr0
        %1:sreg_32, %2:sreg_64 = S_UADDO_PSEUDO %0, -2
        %3:sreg_32, %4:sreg_64 = S_ADD_CO_PSEUDO %0, 0, %2"""
    waves = run(text, vgpr0=LANES)
    assert (waves.lanes("%3")[:4], waves.number("$scc")) == ([0, 1, 3, 4], None)


@pytest.mark.parametrize(("mode", "expected"), [(0, 0x3C00), (1, 0x3C01), (2, 0x3C00)])
def test_a_rounding_pseudo_has_its_own_mode(mode, expected):
    assert (
        run(
            f"$vgpr0 = FPTRUNC_ROUND_F16_F32_PSEUDO $vgpr1, {mode}", vgpr1=ONE + 1, mode=0x3FF
        ).number("$vgpr0")
        == expected
    )


def test_bfloats_round_once():
    """The product is half way between two bfloats, and the addend is too small for an f32 to hold."""
    line = "$vgpr0 = V_PK_FMA_BF16 0, $vgpr0, 0, $vgpr0, 8, $vgpr1, 0, 0, 0, 0, 0"
    assert run(line, "gfx1250", vgpr0=0x3F88, vgpr1=0x8001_0001).number("$vgpr0") == 0x3F90_3F91


@pytest.mark.parametrize(
    ("control", "origin"),
    [
        (0x1B, lambda n: n ^ 3),
        (0x103, lambda n: n + 3 if n % 16 < 13 else None),
        (0x112, lambda n: n - 2 if n % 16 > 1 else None),
        (0x121, lambda n: n - 1 if n % 16 else n + 15),
        (0x130, lambda n: n + 1 if n < 63 else None),
        (0x134, lambda n: (n + 1) % 64),
        (0x138, lambda n: n - 1 if n else None),
        (0x13C, lambda n: (n - 1) % 64),
        (0x140, lambda n: n // 16 * 16 + 15 - n % 16),
        (0x141, lambda n: n // 8 * 8 + 7 - n % 8),
        (0x142, lambda n: n // 16 * 16 - 1 if n > 15 else None),
        (0x143, lambda n: 31 if n > 31 else None),
        (0x155, lambda n: n // 16 * 16 + 5),
    ],
)
def test_dpp_controls(control, origin):
    waves = run(
        f"$vgpr0 = V_MOV_B32_dpp $vgpr0, $vgpr1, {control}, 15, 15, 0", vgpr0=99, vgpr1=LANES
    )
    assert waves.lanes("$vgpr0") == [99 if origin(n) is None else origin(n) for n in LANES]


def test_a_lane_that_dpp_leaves_out_keeps_its_accumulator_and_gets_no_carry():
    text = "$vgpr0 = V_FMAC_F32_dpp 0, $vgpr1, 0, $vgpr1, $vgpr0, 228, 1, 2, 1\n$vgpr2 = V_ADD_CO_U32_dpp $vgpr2, $vgpr2, $vgpr2, 228, 2, 1, 1"
    waves = run(text, vgpr0=ONE, vgpr1=ONE, vgpr2=-1)
    assert waves.lanes("$vgpr0") == [TWO if 4 <= n < 8 else ONE for n in LANES]
    assert waves.number("$vcc") == 0xF_0000


@pytest.mark.parametrize(
    ("pattern", "first"),
    [
        (0x801B, [3, 2, 1, 0, 7]),
        (0x041F, [1, 0, 3, 2, 5]),
        (0x0058, [2, 2, 2, 2, 2]),
        (0xC020, [1, 2, 3, 4, 5]),
        (0xC420, [31, 0, 1, 2, 3]),
        (0xE000, [0, 16, 8, 24, 4]),
        (0xE010, [0, 8, 4, 12, 2]),
    ],
)
def test_swizzles(pattern, first):
    found = run(f"$vgpr0 = DS_SWIZZLE_B32 $vgpr1, {pattern}, 0", vgpr1=LANES).lanes("$vgpr0")
    assert (found[:5], found[32:]) == (first, [n + 32 for n in found[:32]])


@pytest.mark.parametrize(("fi", "bound_ctrl", "expected"), [(0, 0, 99), (0, 4, 0), (4, 0, 17)])
def test_permlane_from_an_inactive_lane(fi, bound_ctrl, expected):
    line = f"$vgpr0 = V_PERMLANEX16_B32_e64 {fi}, $vgpr1, {bound_ctrl}, 1, 0, 0, $vgpr0, 0"
    assert run(line, "gfx1030", vgpr0=99, vgpr1=LANES[:32], exec=1).lanes("$vgpr0")[0] == expected


def test_a_spilled_mask_keeps_its_undefined_bits_and_ignores_exec():
    text = "$sgpr0 = S_AND_B32 $sgpr9, 240\n$vgpr0 = SI_SPILL_S32_TO_VGPR $sgpr0, 5, $vgpr0\n$sgpr1 = SI_RESTORE_S32_FROM_VGPR $vgpr0, 5"
    assert run(text, exec=0)["$sgpr1"].undefined_bits.as_int() == 240


def test_a_helper_lane_that_the_candidate_may_lack_gives_an_undefined_value():
    waves = Waves(meaning=Meaning(helper_lanes=True, live_only=True))
    waves.covered, waves.decoder.may_lack_helpers = waves.constant(15, 64), True
    waves.put("live", waves.constant(7, 64))
    waves.run(
        "$vgpr0 = V_MOV_B32_dpp $vgpr0, $vgpr1, 177, 15, 15, 1", vgpr0=0, vgpr1=LANES, exec=15
    )
    assert waves.lanes("$vgpr0")[:4] == [1, 0, None, 2]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ADD_PSEUDO_I32", 3),
        ("SUB_PSEUDO_I32", 2**32 - 3),
        ("UMIN_PSEUDO_U32", 1),
        ("MIN_PSEUDO_I32", 2**32 - 1),
        ("XOR_PSEUDO_B32", 2**32 - 3),
    ],
)
def test_reductions_take_the_active_lanes(name, expected):
    assert (
        run(
            f"$sgpr0 = WAVE_REDUCE_{name} $vgpr0, 0", vgpr0=[n - 1 for n in LANES], exec=0b10101
        ).number("$sgpr0")
        == expected
    )


@pytest.mark.parametrize(("name", "expected"), [("FADD", 6.0), ("FSUB", -6.0), ("FMAX", 4.0)])
def test_float_reductions(name, expected):
    waves = run(
        f"$sgpr0 = WAVE_REDUCE_{name}_PSEUDO_F32 $vgpr0, 0",
        vgpr0=[exact.pattern(n, 32) for n in LANES],
        exec=0b10100,
    )
    assert waves.number("$sgpr0") == exact.pattern(expected, 32)


def test_an_index_outside_the_tuple_is_undefined():
    text = "$vgpr4 = SI_INDIRECT_SRC_V2 $vgpr0_vgpr1, $vgpr2, -1\n$vgpr0_vgpr1 = SI_INDIRECT_DST_V2 $vgpr0_vgpr1, $vgpr2, -1, $vgpr2"
    waves = run(text, vgpr0=10, vgpr1=11, vgpr2=LANES)
    assert [waves.lanes(f"$vgpr{n}")[:4] for n in (4, 0, 1)] == [
        [None, 10, 11, None],
        [None, 1, 10, None],
        [None, 11, 2, None],
    ]


def test_an_index_of_64_bit_moves_counts_words():
    text = "$sgpr0_sgpr1 = S_MOVRELS_B64 $sgpr4_sgpr5\nS_MOVRELD_B64 $sgpr6_sgpr7, $sgpr0_sgpr1"
    assert run(text, m0=2, sgpr6_sgpr7=5 << 32 | 7).number("$sgpr8_sgpr9") == 5 << 32 | 7


def test_an_unknown_operation_is_one_function_in_every_encoding():
    text = """$vgpr3 = V_CVT_F32_FP8_e32 $vgpr0
        $vgpr4 = V_CVT_F32_FP8_e64 $vgpr0, 0, 0
        $vgpr5 = V_CVT_F32_FP8_dpp $vgpr3, $vgpr0, 228, 15, 15, 1
        $vgpr6 = V_CVT_F32_FP8_OP_SEL_e64 $vgpr0, 1
        $vgpr7 = V_ADD_MAX_U32_e64 $vgpr0, $vgpr1, 3, 0
        $vgpr8 = V_ADD_MAX_U32_e64 $vgpr1, $vgpr0, 3, 0"""
    waves = run(text, "gfx1250", vgpr0=LANES[:32], vgpr1=9)
    assert (
        waves.lanes("$vgpr3")
        == waves.lanes("$vgpr4")
        == waves.lanes("$vgpr5")
        != waves.lanes("$vgpr6")
    )
    assert waves.lanes("$vgpr7") == waves.lanes("$vgpr8")
    assert waves.decoder.unknown == {
        "V_CVT_F32_FP8": 3,
        "V_CVT_F32_FP8 byte_sel:1": 1,
        "V_ADD_MAX_U32": 2,
    }


def test_an_opcode_that_is_newer_than_the_table_is_hashed():
    waves = run("$vgpr1 = V_FROB_F32_e32 $vgpr0\n$vgpr2 = V_FROB $vgpr0, 1, 2, 3", vgpr0=LANES)
    assert len({*waves.lanes("$vgpr1"), *waves.lanes("$vgpr2")} - {None}) == 128


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("$vgpr0 = V_PERMLANE_UP_B32_e64 $vgpr0, 1, 2", "crosses lanes"),
        ("V_CMPX_FROB_F32_nosdst_e32 $vgpr0, $vgpr1, implicit-def $exec", "writes EXEC"),
        ("$vgpr0 = V_MOV_B32_dpp $vgpr0, $vgpr1, 305, 15, 15, 0", "DPP control 0x131"),
    ],
)
def test_what_a_hash_cannot_stand_for_is_refused(line, why):
    with pytest.raises(UnsupportedError, match=re.escape(why)):
        run(line)
