"""What a default `pylower check` costs, against llc on the same files in the same run.

    python benchmarks/check_cost.py KERNEL.ll...

First the CPU time of one `check` of all the files, over that of llc on each. Then how the time and
the peak memory of `check` grow, beside llc's `-print-changed` log, when a module has ten times the
functions and when a function has ten times the code. Each file must name its CPU.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

LLC = "llc-22"
STEP = """
b{n}:
  %p{n} = getelementptr i32, ptr addrspace(1) %at, i32 {offset}
  %v{n} = load i32, ptr addrspace(1) %p{n}
  %c{n} = icmp ult i32 %v{n}, %x
  br i1 %c{n}, label %t{n}, label %b{next}
t{n}:
  %w{n} = mul i32 %v{n}, {factor}
  store i32 %w{n}, ptr addrspace(1) %p{n}
  br label %b{next}
"""
KERNEL = """
define amdgpu_kernel void @k{number}(ptr addrspace(1) %p, i32 %x) "target-cpu"="gfx1100" {{
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  br label %b0
{steps}
b{end}:
  ret void
}}
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""
    stderr_bytes: int


def cost(*command: object) -> Cost:
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 3):
            sys.exit(f"{' '.join(map(str, command))} failed, or found a fault")
        size = os.fstat(errors.fileno()).st_size
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, size)


def check(*files: Path) -> Cost:
    return cost(sys.executable, "-m", "fuzz.cli", "check", *files, "--llvm", LLC)


def llc(file: Path, *options: str) -> Cost:
    return cost(LLC, "-mtriple=amdgcn-amd-amdhsa", file, "-o", os.devnull, *options)


def module(functions: int, length: int) -> str:
    steps = (STEP.format(n=n, next=n + 1, offset=1024 * n, factor=2 * n + 3) for n in range(length))
    body = "".join(steps)
    kernels = (KERNEL.format(number=n, steps=body, end=length) for n in range(functions))
    return "declare i32 @llvm.amdgcn.workitem.id.x()\n" + "".join(kernels)


def growth(title: str, small: str, large: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file, costs = Path(folder, "k.ll"), []
        for text in (small, large):
            file.write_text(text)
            costs.append((check(file), llc(file, "-print-changed")))
    (ours, log), (ours10, log10) = costs
    print(
        f"{title}: check takes {ours10.seconds / ours.seconds:.1f} times the time and "
        f"{ours10.megabytes / ours.megabytes:.1f} times the memory; llc's log takes "
        f"{log10.seconds / log.seconds:.1f} times the time and is "
        f"{log10.stderr_bytes / log.stderr_bytes:.1f} times as long"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", type=Path, nargs="+")
    files = parser.parse_args().files
    alone, ours = sum(llc(file).seconds for file in files), check(*files).seconds
    print(f"check {ours:.1f} s, llc {alone:.2f} s: {ours / alone:.0f} times", flush=True)
    growth("ten times the functions", module(3, 10), module(30, 10))
    growth("ten times the code", module(1, 20), module(1, 200))


if __name__ == "__main__":
    main()
