"""Base operations, layouts by release, and opcodes that are newer than the table."""

import pytest

from pylower.isa import table
from pylower.isa.opcodes import Encoding, OperandInfo, opcode


def names(described):
    return " ".join(operand.name for operand in described.operands)


@pytest.mark.parametrize(
    "line",
    """
    V_ADD_U32_e32 V_ADD_U32 VOP2
    V_ADD_U32_e64_dpp V_ADD_U32 DPP
    V_ADD_F16_fake16_e64 V_ADD_F16 VOP3
    V_CMP_LT_F32_sdwa V_CMP_LT_F32 SDWA
    V_CMPX_EQ_U32_nosdst_e32 V_CMPX_EQ_U32 VOPC
    V_FMA_F16_gfx9_e64 V_FMA_F16 VOP3
    V_MOV_B32_dpp8_gfx10 V_MOV_B32 DPP8
    V_MOV_B64_PSEUDO V_MOV_B64_PSEUDO VOP1
    V_PK_FMA_F32 V_PK_FMA_F32 VOP3P
    V_MFMA_F32_32X32X8F16_mac_vgprcd_e64 V_MFMA_F32_32X32X8F16 VOP3
    V_WMMA_F32_16X16X16_F16_twoaddr_w32 V_WMMA_F32_16X16X16_F16 VOP3P
    S_MOV_B64_term S_MOV_B64 SOP1
    S_MOV_B64_IMM_PSEUDO S_MOV_B64_IMM PSEUDO
    S_SENDMSG_RTN_B32 S_SENDMSG_RTN_B32 SOP1
    S_BARRIER_SIGNAL_IMM S_BARRIER_SIGNAL_IMM SOP1
    S_LOAD_DWORDX4_SGPR_IMM_ec S_LOAD_DWORDX4 SMEM
    GLOBAL_ATOMIC_ADD_X2_SADDR_RTN GLOBAL_ATOMIC_ADD_X2 GLOBAL
    SCRATCH_LOAD_SHORT_D16_HI_SVS SCRATCH_LOAD_SHORT_D16_HI SCRATCH
    BUFFER_LOAD_DWORD_TFE_VBUFFER_OFFEN_exact BUFFER_LOAD_DWORD_TFE MUBUF
    DS_ADD_RTN_U32_gfx9 DS_ADD_U32 DS
    IMAGE_SAMPLE_LZ_V4_V2_nsa_gfx11 IMAGE_SAMPLE_LZ MIMG
    SI_PC_ADD_REL_OFFSET SI_PC_ADD_REL_OFFSET PSEUDO
    SI_INDIRECT_SRC_V4 SI_INDIRECT_SRC_V4 PSEUDO
    G_ADD G_ADD GENERIC
    """.strip().splitlines(),
)
def test_operation_and_encoding(line):
    name, operation, encoding = line.split()
    described = opcode(name)
    assert (described.is_known, described.operation) == (True, operation)
    assert described.encoding is Encoding(encoding)


def test_every_entry_decodes_and_no_operand_name_repeats():
    for name in table.names():
        for description in table.descriptions(name):
            named = [operand.name for operand in description.operands if operand.name]
            assert len(named) == len(set(named)), name
    assert len(table.names()) > 25_000


def test_operands_have_widths_types_and_ties():
    assert opcode("V_ADD_CO_U32_e64").operands[1] == OperandInfo("sdst", True, 1, "", None)
    assert opcode("V_FMAC_F32_e32").operands[3] == OperandInfo("src2", False, 32, "", 0)
    assert opcode("V_FMAAK_F16").operands[3] == OperandInfo("imm", False, 0, "f16", None)
    assert [operand.type for operand in opcode("V_LSHLREV_B64_e64").operands] == ["", "i32", "i64"]


def test_vopd_names_both_halves():
    dual = opcode("V_DUAL_FMAAK_F32_X_MOV_B32_e32_gfx11")
    assert (dual.operation, dual.components) == ("V_DUAL", ("V_FMAAK_F32", "V_MOV_B32"))
    assert names(dual) == "vdstX vdstY src0X vsrc1X imm src0Y"


def test_the_count_picks_a_releases_layout():
    load = "BUFFER_LOAD_DWORD_OFFSET"
    assert opcode(load) is opcode(load, 6)
    assert names(opcode(load, 6)) == "vdata srsrc soffset offset cpol swz"
    assert names(opcode(load, 7)) == "vdata srsrc soffset offset cpol tfe swz"
    assert names(opcode("V_SET_INACTIVE_B32", 3)) == "vdst src0 src1"
    assert opcode("SUBREG_TO_REG", 3).is_known
    assert opcode("PHI", 7) is opcode("PHI")


def test_a_count_that_fits_no_layout_names_no_operand():
    odd = opcode("S_MOV_B64_term", 5)
    assert (odd.is_known, odd.index, odd.is_terminator) == (False, {}, True)


@pytest.mark.parametrize(
    ("new", "like"),
    [
        ("V_FOO_F32_e64", "V_ADD_F32_e64"),
        ("V_CMP_FOO_F64_e64", "V_CMP_LT_F64_e64"),
        ("S_FOO_B64", "S_AND_B64"),
        ("V_MOV_B32_e32_vi", "V_MOV_B32_e32"),
        ("IMAGE_SAMPLE_V4_V2_gfx13", "IMAGE_SAMPLE_V4_V2_gfx12"),
        ("GLOBAL_LOAD_FOO_DWORD_SADDR", "GLOBAL_LOAD_DWORD_SADDR"),
        ("V_DUAL_FOO_F32_e32_X_ADD_F32_e32_gfx13", "V_DUAL_MUL_F32_e32_X_ADD_F32_e32_gfx12"),
    ],
)
def test_a_newer_opcode_is_like_its_relatives(new, like):
    model = opcode(like)
    guessed = opcode(new, len(model.operands))
    assert not guessed.is_known
    for field in ("encoding", "operands", "is_valu", "is_salu", "may_load", "is_wqm"):
        assert getattr(guessed, field) == getattr(model, field), field


def test_a_name_that_says_little_claims_little():
    assert opcode("S_CBRANCH_FOO", 1).is_terminator
    assert opcode("S_NAND_B64_term").is_terminator
    assert opcode("DBG_FOO").is_debug
    assert opcode("G_FOO").encoding is Encoding.GENERIC
    for name in ("", "_", "FOO", "V_", "S_FOO", "SI_FOO", "V_DUAL_", "é("):
        guessed = opcode(name, 2)
        assert (guessed.is_known, guessed.index, guessed.is_terminator) == (False, {}, False)
        assert guessed.may_store
