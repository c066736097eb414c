import textwrap

import pytest

from pylower.mir.parser import parse_module
from pylower.mir.target import Target

HEAD = """\
bb.0:
  liveins: $vgpr0_vgpr1, $vgpr2, $sgpr0
  %out:vreg_64 = COPY $vgpr0_vgpr1
  %v:vgpr_32 = COPY $vgpr2
  %s:sreg_32 = COPY $sgpr0
"""


@pytest.fixture
def function():
    """Builds a function from the rest of its entry block and further blocks. `STORE %x` is short
    for a store; in wave 0 all lanes are on and %v is the lane's number."""

    def build(body, cpu="gfx900", convention="", head=HEAD):
        lines = [line.strip() for line in body.strip().splitlines()]
        lines = [
            f"GLOBAL_STORE_DWORD %out, {line[6:]}, 0, 0, implicit $exec"
            if line.startswith("STORE ")
            else line
            for line in lines
        ]
        text = head + "".join(f"{'' if line.startswith('bb.') else '  '}{line}\n" for line in lines)
        ir = f"--- |\n  define {convention} void @f() {{ ret void }}\n...\n"
        document = f"---\nname: f\ntracksRegLiveness: true\nbody: |\n{textwrap.indent(text, '  ')}"
        return parse_module(ir + document, Target(cpu)).functions[0]

    return build
