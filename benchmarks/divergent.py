"""Write a module of randomly picked functions that have divergent control flow.

Usage: python benchmarks/divergent.py opencl.bc COUNT SEED > picked.ll

A function is taken if llc 22 gives it an SI_IF or SI_LOOP for gfx900. Its callees are declared.
"""

import random
import re
import sys
from pathlib import Path

from fuzz.pipeline.source import read_ir
from oracle.llvm import open_llvm
from oracle.llvm.capture import Point, capture
from oracle.llvm.irtext import IrModule
from pylower.mir.target import Target

POINT = Point("before", "si-i1-copies")


def main(path, count, seed):
    with open_llvm("llc-22") as llvm:
        module = read_ir(Path(path), llvm, None).module
        names = [name for name in module.defined if re.search("br i1|switch ", module.source(name))]
        random.Random(seed).shuffle(names)
        picked = []
        while names and len(picked) < int(count):
            some, names = names[:100], names[100:]
            part = IrModule(module.only(set(some), set()))
            for chunk in capture(llvm, part, some, [POINT], Target("gfx900").llc_args()):
                texts = {found.name: found.documents.get(POINT, "") for found in chunk}
                picked += [name for name, text in texts.items() if re.search("SI_(IF|LOOP)", text)]
    print(f"picked {len(picked[: int(count)])}", file=sys.stderr)
    print(module.only(set(picked[: int(count)]), set()))


if __name__ == "__main__":
    main(*sys.argv[1:])
