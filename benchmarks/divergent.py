"""Write a module of randomly picked functions that have divergent control flow.

    python benchmarks/divergent.py opencl.bc 500 1 > picked.ll

A function is taken if llc 22 gives it an SI_IF or SI_LOOP for gfx900. Its callees are declared.
"""

import argparse
import random
import re
import sys
from pathlib import Path

from fuzz.compare.ir_source import read_ir
from oracle.llvm import open_llvm
from oracle.llvm.capture import Point, capture
from oracle.llvm.irtext import IrModule
from pylower.mir.target import Target

POINT = Point("before", "si-i1-copies")


def pick(path: Path, count: int, seed: str) -> None:
    with open_llvm("llc-22") as llvm:
        module = read_ir(path, llvm, None).module
        names = [name for name in module.defined if re.search("br i1|switch ", module.source(name))]
        random.Random(seed).shuffle(names)
        picked = []
        while names and len(picked) < count:
            some, names = names[:100], names[100:]
            part = IrModule(module.only(set(some), set()))
            for chunk in capture(llvm, part, some, [POINT], Target("gfx900").llc_args()):
                texts = {found.name: found.documents.get(POINT, "") for found in chunk}
                picked += [name for name, text in texts.items() if re.search("SI_(IF|LOOP)", text)]
    print(f"picked {len(picked[:count])}", file=sys.stderr)
    print(module.only(set(picked[:count]), set()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("module", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("seed")
    args = parser.parse_args()
    pick(args.module, args.count, args.seed)


if __name__ == "__main__":
    main()
