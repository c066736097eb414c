"""How does the time of `pylower check` grow with the size of a function?

    python benchmarks/size.py [--pass P] [--shape NAME] [--instructions 2000] [--times 10]

Each macro in `shapes/PASS.jinja` is a function that can be made as large as one likes. Times are
CPU seconds. The exit status is 1 if those of `check` grow over 1.5 times as fast as the function.
They are also split into llc's, and pylower's without its start-up. Start-up hides growth, but it
varies from run to run, so the last ratio is rough.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Final, NamedTuple

import jinja2
import psutil

from pylower.passes import PASSES

Shape = Callable[[int], str]

PYLOWER: Final = [sys.executable, "-m", "fuzz.cli"]
SHADER: Final = "--- |\n  define amdgpu_ps void @f() { ret void }\n...\n"
LEEWAY: Final = 1.5
TEMPLATES: Final = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "shapes"),
    variable_start_string="{",
    variable_end_string="}",
    line_statement_prefix="#",
    line_comment_prefix="##",
    undefined=jinja2.StrictUndefined,
)


class Cost(NamedTuple):
    own: float
    llc: float
    verdicts: str


def shapes_of(pass_name: str) -> dict[str, Shape]:
    macros = vars(TEMPLATES.get_template(f"{pass_name}.jinja").module)
    return {name: macros[name] for name in sorted(macros) if not name.startswith("_")}


def function_text(pass_name: str, shape: Shape, instructions: int) -> str:
    def lines(count: int) -> list[str]:
        return [line.strip() for line in shape(count).splitlines() if line.strip()]

    def length(count: int) -> int:
        return sum(not line.startswith(("bb.", "liveins")) for line in lines(count))

    made = lines(max(instructions // (length(2) - length(1)), 1))
    body = "".join(f"{'' if line.startswith('bb.') else '  '}  {line}\n" for line in made)
    head = f"{SHADER if pass_name == 'si-wqm' else ''}---\nname: f\ntracksRegLiveness: true\n"
    return f"{head}body: |\n{body}    S_ENDPGM 0\n...\n"


def check(pass_name: str, text: str, llc: str) -> Cost:
    with tempfile.NamedTemporaryFile("w", suffix=".mir") as file, tempfile.TemporaryFile() as out:
        print(text, file=file, flush=True)
        options = ["--pass", pass_name, "--mcpu", "gfx900", "--llvm", llc, "--json"]
        process = psutil.Popen([*PYLOWER, "check", file.name, *options], stdout=out, stderr=out)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # Its times go when it is reaped.
        used = process.cpu_times()
        status = process.wait()
        out.seek(0)
        said = out.read().decode()
    if status not in (0, 1):
        sys.exit(f"check ended with status {status}:\n{said}")
    (result,) = json.loads(said[said.index("{") :])["results"]
    verdicts = f"llvm {result['llvm']}, pylower {result['pylower']}"
    return Cost(used.user + used.system, used.children_user + used.children_system, verdicts)


def growth(small: float, large: float) -> str:
    return f"{small:6.2f} {large:6.2f} {large / small:5.1f}x"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pass", dest="passes", action="append", choices=list(PASSES))
    parser.add_argument("--shape", dest="shapes", action="append")
    parser.add_argument("--instructions", type=int, default=2000)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--llc", default="llc-22", help="a local one, so that its time is seen")
    args = parser.parse_args()
    steep = False
    for name in args.passes or PASSES:
        print(f"{name:25}{'check':>20}{'pylower, once started':>23}{'llc':>23}")
        for label, shape in shapes_of(name).items():
            if args.shapes and label not in args.shapes:
                continue
            sizes = (1, args.instructions, args.instructions * args.times)
            start, small, large = (
                check(name, function_text(name, shape, n), args.llc) for n in sizes
            )
            work = max(small.own - start.own, 0.01), large.own - start.own
            whole = small.own + small.llc, large.own + large.llc
            steep |= whole[1] / whole[0] > LEEWAY * args.times
            columns = growth(*whole), growth(*work), growth(small.llc, large.llc), large.verdicts
            print(f"  {label:23}{'   '.join(columns)}", flush=True)
    return int(steep)


if __name__ == "__main__":
    sys.exit(main())
