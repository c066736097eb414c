"""Each handler against values worked out from the instruction set's description."""

import numpy as np
import pytest

from oracle.concrete.simulation import Simulation, Start
from oracle.concrete.waves import seeded
from oracle.semantics.meaning import Meaning
from oracle.stages.entry import entry_for
from oracle.stages.frames import Layout
from oracle.stages.program import load
from oracle.stages.symbols import Module

E = "implicit $exec"
SCC = "implicit-def $scc"
ODD_LANES = "$exec = S_MOV_B64_IMM_PSEUDO -6148914691236517206"
ALL_LANES = "$exec = S_MOV_B64 -1"


def stored(fn):
    """What each lane of wave 0 stores last; None where it is unknown."""
    program = load(fn, Meaning(), Layout(), Module())
    run = Simulation(program, Start(seeded(0, 1, 64, ()), entry_for(program))).run(1000)
    value = run.memory.log[-1].value
    words, unknown = (np.resize(each.data, 64) for each in (value, value.undefined_bits))
    return [None if unknown[lane] else int(words[lane]) for lane in range(64)]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (f"%r:vgpr_32 = V_SUBREV_U32_e32 3, %v, {E}", lambda n: n - 3),
        (f"%r:vgpr_32 = V_BFE_I32_e64 %v, 1, 2, {E}", lambda n: [0, 1, -2, -1][n >> 1 & 3]),
        (f"%r:vgpr_32 = V_BFREV_B32_e32 %v, {E}", lambda n: int(f"{n:032b}"[::-1], 2)),
        (f"%r:vgpr_32 = V_FFBH_U32_e32 %v, {E}", lambda n: 32 - n.bit_length() if n else -1),
        (f"%r:vgpr_32 = V_FFBL_B32_e32 %v, {E}", lambda n: (n & -n).bit_length() - 1),
        (f"%r:vgpr_32 = V_MAD_U16_e64 %v, -1, 3, 0, {E}", lambda n: 3 - n & 0xFFFF),
        (f"%r:vgpr_32 = V_MED3_I32_e64 %v, -1, 9, {E}", lambda n: min(n, 9)),
        (f"%r:vgpr_32 = V_PERM_B32_e64 %v, 7, 218893316, {E}", lambda n: 0xFF000000 | n),
        (f"%r:vgpr_32 = V_OR_B32_sdwa 0, %v, 0, %v, 0, 1, 0, 0, 0, {E}", lambda n: n << 8),
        (f"%r:vgpr_32 = V_MBCNT_LO_U32_B32_e64 5, 0, {E}", lambda n: (n > 0) + (n > 2)),
        (
            f"%a:vgpr_32, %c:sreg_64 = V_ADD_CO_U32_e64 %v, -8, 0, {E}\n"
            f"%r:vgpr_32, %d:sreg_64 = V_ADDC_U32_e64 1, 1, %c, 0, {E}",
            lambda n: 2 + (n >= 8),
        ),
        (
            f"%w:vreg_64, %c:sreg_64 = V_MAD_I64_I32_e64 %v, -1, 0, 0, {E}\n%r:vgpr_32 = COPY %w.sub1",
            lambda n: -1 if n else 0,
        ),
        (
            "%w:vreg_64 = REG_SEQUENCE %v, %subreg.sub0, undef %u:vgpr_32, %subreg.sub1\n"
            f"%x:vreg_64, %c:sreg_64 = V_MAD_U64_U32_e64 %v, 2, %w, 0, {E}\n%r:vgpr_32 = COPY %x.sub0",
            lambda n: 3 * n,
        ),
        (f"%r:vgpr_32 = V_MOV_B32_dpp %v, %v, 27, 15, 15, 0, {E}", lambda n: n ^ 3),
        (
            f"%r:vgpr_32 = V_MOV_B32_dpp %v, %v, 274, 15, 15, 1, {E}",
            lambda n: (n - 2) * (n % 16 > 1),
        ),
        (
            f"%r:vgpr_32 = V_MOV_B32_dpp %v, %v, 322, 10, 15, 0, {E}",
            lambda n: (n & 48) - 1 if n & 16 else n,
        ),
        (f"%r:vgpr_32 = V_ADD_U32_dpp %v, %v, %v, 177, 15, 15, 0, {E}", lambda n: n + (n ^ 1)),
        (f"%r:vgpr_32 = DS_SWIZZLE_B32 %v, 4127, 0, {E}", lambda n: n ^ 4),
        (f"%r:vgpr_32 = DS_BPERMUTE_B32 %v, %v, 4, {E}", lambda n: n // 4 + 1),
        (
            f"%r:vgpr_32 = COPY %v\n{ODD_LANES}\n"
            f"%r:vgpr_32 = V_MOV_B32_dpp %r, %v, 177, 15, 15, 1, {E}\n{ALL_LANES}",
            lambda n: 0 if n & 1 else n,
        ),
        (
            f"%w:vreg_64 = COPY %out\n{ODD_LANES}\nundef %w.sub0 = COPY %v\n{ALL_LANES}\n"
            "%r:vgpr_32 = COPY %w.sub1",
            lambda n: None if n & 1 else n,
        ),
        (
            f"%t:sreg_64 = S_MOV_B64 5\n{ODD_LANES}\n%b:vreg_1 = COPY %t\nbb.1:\n"
            f"%m:sreg_64 = PHI %b, %bb.0\n{ALL_LANES}\n"
            f"%r:vgpr_32 = V_CNDMASK_B32_e64 0, 0, 0, 1, %m, {E}",
            lambda n: int(n in (0, 2)),
        ),
        (
            "%t:sreg_32 = S_MOV_B32 2\n%b:vreg_1 = COPY %t\n%r:vgpr_32 = COPY %b\n"
            f"%r:vgpr_32 = V_AND_B32_e32 1, %r, {E}",
            lambda n: 1,
        ),
        (f"{ODD_LANES}\n%r:vgpr_32 = COPY %v\n{ALL_LANES}", lambda n: n if n & 1 else None),
        (
            f"{ODD_LANES}\n%f:sreg_32 = V_READFIRSTLANE_B32 %v, {E}\n{ALL_LANES}\n%r:vgpr_32 = COPY %f",
            lambda n: 1,
        ),
        (
            "%f:sreg_32 = V_READLANE_B32 %v, 9\n%r:vgpr_32 = V_WRITELANE_B32 %f, 2, %v",
            lambda n: 9 if n == 2 else n,
        ),
        (f"%b:sreg_32 = S_BFE_U32 3840, 196616, {SCC}\n%r:vgpr_32 = COPY %b", lambda n: 7),
        (
            f"%a:sreg_32 = S_SUB_U32 1, 2, {SCC}\n%b:sreg_32 = S_SUBB_U32 5, 1, {SCC}, implicit $scc\n"
            "%r:vgpr_32 = COPY %b",
            lambda n: 3,
        ),
        (
            f"$sgpr4_sgpr5 = S_MOV_B64 -1\n$sgpr5 = S_MOV_B32 1\n$vcc = COPY $sgpr4_sgpr5\n"
            f"%r:vgpr_32 = V_CNDMASK_B32_e32 0, %v, implicit $vcc, {E}",
            lambda n: n if n <= 32 else 0,
        ),
        (
            f"%u:sreg_64 = IMPLICIT_DEF\n%a:sreg_64 = S_AND_B64 %u, 3, {SCC}\n"
            f"%b:sreg_64 = S_OR_B64 %a, 1, {SCC}\n%r:vgpr_32 = V_CNDMASK_B32_e64 0, 5, 0, 6, %b, {E}",
            lambda n: [6, None, 5][min(n, 2)],
        ),
    ],
)
def test_result_in_each_lane(function, code, expected):
    wanted = [value and value & 0xFFFFFFFF for value in map(expected, range(64))]
    assert stored(function(f"{code}\nSTORE %r\nS_ENDPGM 0")) == wanted


@pytest.mark.parametrize(
    ("relation", "holds"),
    [("LT", 0), ("NGE", 1), ("EQ", 0), ("NEQ", 1), ("LG", 0), ("NLG", 1), ("O", 0), ("U", 1)],
)
def test_float_compare_with_nan(function, relation, holds):
    code = f"""
        %c:sreg_64 = V_CMP_{relation}_F32_e64 0, 2143289344, 0, %v, 0, implicit $mode, {E}
        %r:vgpr_32 = V_CNDMASK_B32_e64 0, 0, 0, 1, %c, {E}
        STORE %r
    """
    assert stored(function(code)) == [holds] * 64


@pytest.mark.parametrize(
    ("operation", "expected"),
    [("AND", 0b1000), ("OR", 0b1110), ("XOR", 0b0110), ("ANDN2", 0b0010), ("ANDN1", 0b0100)],
)
def test_saveexec_negates_exec_not_its_source(function, operation, expected):
    code = f"""
        $exec = S_MOV_B64 12
        %old:sreg_64 = S_{operation}_SAVEEXEC_B64 10, implicit-def $exec, {SCC}, {E}
        %new:sreg_32 = COPY $exec_lo
        {ALL_LANES}
        %r:vgpr_32 = V_LSHL_OR_B32_e64 %old.sub0, 8, %new, {E}
        STORE %r
    """
    assert stored(function(code)) == [12 << 8 | expected] * 64
