"""What counts, and what does not, when two functions are said to print alike."""

import pytest

from pylower.mir.canonical import canonical_body, prints_alike

TEXT = """\
---
name:            f
body:             |
  bb.0:
    successors: %bb.1(0x40000000), %bb.2(0x40000000)
    liveins: $vgpr0, $sgpr0

    %10:vgpr_32 = COPY killed $vgpr0
    %11:vgpr_32 = V_MOV_B32_e32 %stack.0, implicit $exec, debug-location !7
    S_CBRANCH_VCCZ %bb.2, implicit $vcc_lo

  bb.1:
    successors: %bb.2(0x80000000)

  bb.2:
    %12:vgpr_32 = PHI %10, %bb.0, %11, %bb.1
    S_ENDPGM 0, implicit %12
...
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("%10", "%named"),
        ("bb.1", "bb.77"),
        ("%stack.0", "%stack.62"),
        ("!7", "!8"),
        ("killed ", ""),
        ("%11:", "dead %11:"),
        ("0x40000000", "0x30000000"),
        ("$vgpr0, $sgpr0", "$sgpr0, $vgpr0"),
        ("%bb.1(0x40000000), %bb.2", "%bb.2(0x40000000), %bb.1"),
        ("%10, %bb.0, %11, %bb.1", "%11, %bb.1, %10, %bb.0"),
        ("$vcc_lo", "$vcc"),
        ("f\n", "g\nalignment: 1\n"),
    ],
)
def test_alike(old, new):
    assert old in TEXT
    assert prints_alike(TEXT, TEXT.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("implicit %12", "implicit %11"),
        ("implicit %12", "implicit undef %12"),
        ("%11:vgpr_32", "%11:agpr_32"),
        ("%stack.0", "%fixed-stack.0"),
        (", $sgpr0", ""),
        ("$sgpr0", "$sgpr0:0x0000000000000001"),
        ("%bb.1(0x40000000), ", ""),
        ("VCCZ %bb.2", "VCCZ %bb.1"),
        ("%10, %bb.0, %11, %bb.1", "%11, %bb.0, %10, %bb.1"),
    ],
)
def test_unlike(old, new):
    assert not prints_alike(TEXT, TEXT.replace(old, new))


def test_flags_count_on_request():
    assert canonical_body(TEXT, True) != canonical_body(TEXT.replace("killed ", ""), True)
