"""Does `fuzz --baseline` fail on a broken llc, pass on a sound one, and keep its speed?

    python benchmarks/gate.py [--reduce]

A broken llc is a script that edits what the real one prints for one pass, so it has the same
version and all of the same old bugs.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Final, NamedTuple


class Fault(NamedTuple):
    pass_name: str
    edit: str
    """For `sed -zE`, so a match may span lines."""


I1, LCF, WQM, OEM = "si-i1-copies", "si-lower-control-flow", "si-wqm", "si-optimize-exec-masking"
FAULTS: Final = {
    "a merge keeps the old bits of active lanes": Fault(
        I1, r"s/S_ANDN2_B(32|64) (%[0-9]+), \$exec(_lo)?,/S_OR_B\1 \2, \2,/g"
    ),
    "a merge with true sets the inactive lanes": Fault(
        I1, r"s/S_OR_B(32|64) (%[0-9]+), (\$exec(_lo)?),/S_ORN2_B\1 \2, \3,/g"
    ),
    "a loop toggles the lanes that left it": Fault(
        LCF, r"s/S_ANDN2_B(32|64)_term \$exec/S_XOR_B\1_term $exec/g"
    ),
    "a restore that splits its block drops the active lanes": Fault(
        LCF, r"s/S_OR_B(32|64)_term \$exec(_lo)?, /S_OR_B\1_term 0, /g"
    ),
    "a kill turns on the whole live mask": Fault(
        WQM,
        r"s/(\n *\n[^\n]*= S_ANDN2_B[0-9]+ %[^\n]*\n *SI_EARLY_TERMINATE[^\n]*\n *\$exec(_lo)? = "
        r"S_)AND(_B[0-9]+_term) \$exec(_lo)?, ([^,\n]+),[^\n]*/\1MOV\3 \5/g",
    ),
    "helper lanes are never turned on": Fault(
        WQM, r"s/(\$exec(_lo)? = )S_WQM_B(32|64) (\$exec(_lo)?),/\1S_OR_B\3 \4, 0,/g"
    ),
    "whole-wave code runs in whole quads": Fault(WQM, r"s/(ENTER|EXIT)_STRICT_WWM/\1_STRICT_WQM/g"),
    "a fused ANDN2 loses its negation": Fault(OEM, r"s/S_ANDN2_SAVEEXEC/S_AND_SAVEEXEC/g"),
    "V_CMPX is off by one": Fault(OEM, r"s/V_CMPX_(G|L)T_/V_CMPX_\1E_/g"),
}

_ASSERTS: Final = """input=$(cat)
case $input in *{opcode}*)
    echo "llc: {pass_name}.cpp:1: Assertion \\`!Seen && \\"new\\"' failed." >&2; kill -ABRT $$ ;;
esac
printf '%s\\n' "$input" | {llc} "$@"
"""


def wrapper(path: Path, llc: str, pass_name: str = "no-pass", body: str = ":") -> Path:
    """An llc that runs the shell commands `body` for one pass, and is `llc` otherwise."""
    choice = f'case "$*" in\n*-run-pass={pass_name}*)\n{body}\n;;\n*) exec {llc} "$@" ;;\nesac\n'
    path.write_text(f"#!/usr/bin/env bash\nset -o pipefail\n{choice}")
    path.chmod(0o755)
    return path


def with_fault(path: Path, llc: str, fault: Fault) -> Path:
    return wrapper(path, llc, fault.pass_name, f'{llc} "$@" | sed -zE {shlex.quote(fault.edit)}')


def asserting(path: Path, llc: str, pass_name: str, opcode: str) -> Path:
    """It fails an assertion on any input that has the opcode."""
    body = _ASSERTS.format(llc=llc, pass_name=pass_name, opcode=opcode)
    return wrapper(path, llc, pass_name, body)


def unable_to_read(path: Path, llc: str, pass_name: str) -> Path:
    """It knows a register's name no longer."""
    return wrapper(path, llc, pass_name, f"sed 's/[$]vgpr/$unknown/g' | {llc} \"$@\"")


class Result(NamedTuple):
    status: int
    record: dict[str, Any]
    cpu: float
    clock: float


def campaign(llvm: Path | str, *options: str) -> Result:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "fuzz.cli", "fuzz", "--json", "--jobs=1", f"--out={out}"]
        cpu, clock = sum(os.times()[2:4]), time.monotonic()
        done = subprocess.run(
            [*command, f"--llvm={llvm}", *options], capture_output=True, text=True
        )
    if not done.stdout:
        sys.exit(done.stderr)
    spent = sum(os.times()[2:4]) - cpu, time.monotonic() - clock
    return Result(done.returncode, json.loads(done.stdout), *spent)


def show(name: str, result: Result) -> None:
    changes = ", ".join(f"{n} {change}" for change, n in result.record["changes"].items() if n)
    counts = f"{result.record['cases']} cases: {changes}; {len(result.record['findings'])} findings"
    print(f"exit {result.status}  {name}: {counts}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--llc", default="llc-22")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--reduce", action="store_true", help="reduce the regressions too")
    args = parser.parse_args()
    llc, seed = args.llc, f"--seed={args.seed}"
    gate = seed, f"--baseline={llc}"
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "llc")
        sound = campaign(wrapper(script, llc), *gate, "--cases=4000")
        show("a script that only calls llc", sound)
        plain = campaign(script, seed, "--no-reduce", "--cases=4000")
        speeds = (
            f"{plain.cpu / sound.cpu:.2f} by CPU time, {plain.clock / sound.clock:.2f} by the clock"
        )
        print(f"its speed against --no-reduce with no baseline: {speeds}", flush=True)
        gate = *gate, "--cases=2000", *["--no-reduce"] * (not args.reduce)
        for name, fault in FAULTS.items():
            broken = with_fault(script, llc, fault)
            show(f"{fault.pass_name}: {name}", campaign(broken, *gate, f"--pass={fault.pass_name}"))
        broken = asserting(script, llc, WQM, "SI_INIT_EXEC_FROM_INPUT")
        show(f"{WQM}: a new assertion", campaign(broken, *gate, f"--pass={WQM}"))
        broken = unable_to_read(script, llc, LCF)
        show(f"{LCF}: cannot read its input", campaign(broken, *gate, "--cases=200"))


if __name__ == "__main__":
    main()
