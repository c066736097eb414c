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
from oracle.llvm.capture import capture
from pylower.ir.extract import extract
from pylower.ir.printer import print_module, print_part
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target


def pick(path: Path, count: int, seed: str) -> None:
    with open_llvm("llc-22") as llvm:
        source = read_ir(path, llvm, RunOptions(Target("gfx900"), triple_given=False))
        module = source.module
        texts = {name: print_part(name, module.functions[name]) for name in module.definitions()}
        names = [name for name, text in texts.items() if re.search("br i1|switch ", text)]
        random.Random(seed).shuffle(names)
        picked = []
        while names and len(picked) < count:
            some, names = names[:100], names[100:]
            for found in capture(llvm, extract(module, some), some, source.options):
                if found.function and re.search("SI_(IF|LOOP)", found.function.stages[0].text):
                    picked.append(found.name)
    print(f"picked {len(picked[:count])}", file=sys.stderr)
    print(print_module(extract(module, picked[:count])))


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
