"""Read a corpus of IR, and cut each batch's parents out of it."""

from __future__ import annotations

import hashlib
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final, NamedTuple

from fuzz.mutate.corpus import MOST_INSTRUCTIONS, PARENTS_A_BATCH, Corpus, CorpusError, Report
from fuzz.mutate.ir.sites import Sites
from pylower.ir.errors import IrError
from pylower.ir.extract import callees, extract
from pylower.ir.model import Function, Module, Variable
from pylower.ir.printer import print_module, print_part
from pylower.ir.values import Local, Node, NodeRef
from pylower.isa.gpus import NAMES
from pylower.mir.runline import RunOptions
from pylower.mir.target import Target

_KEPT_METADATA: Final = ("fpmath", "reqd_work_group_size", "amdgpu.no.", "amdgpu.ignore.")

Read = Callable[[Path], tuple[Module, RunOptions]]
"""Gives a file as LLVM prints it, and how to compile it. Raises ValueError or OSError."""


class IrParents(NamedTuple):
    """Functions of one file, in a module of their own."""

    file: str
    names: tuple[str, ...]
    text: str
    options: RunOptions


class _File(NamedTuple):
    name: str
    functions: list[str]
    module: Module
    options: RunOptions


@dataclass(frozen=True, eq=False)
class IrCorpus(Corpus):
    files: tuple[_File, ...] = field(default=(), repr=False)

    def draw_ir(self, seed: int, batch_index: int) -> IrParents:
        """One batch's parents. They share a file, so that their mutants can share a module."""
        rng = random.Random(f"IR parents {seed} {batch_index}")
        (file,) = rng.choices(self.files, [len(each.functions) ** 0.5 for each in self.files])
        names = rng.sample(file.functions, min(len(file.functions), PARENTS_A_BATCH))
        called = set().union(*(callees(file.module, name) for name in names))
        cut = extract(file.module, names, sorted(called.difference(names)))
        options, cpus = file.options, (cut.functions[n].attributes.get("target-cpu") for n in names)
        if own := next((cpu for cpu in cpus if cpu in NAMES), None):
            options = replace(options, target=replace(options.target or Target(), cpu=str(own)))
        return IrParents(file.name, tuple(names), print_module(cut), options)


def read_ir_corpus(folder: Path, read: Read, report: Report) -> IrCorpus:
    """Every .ll and .bc file under `folder`. `report` is told of what is left out, and why."""
    if not folder.is_dir():
        raise CorpusError(f"{folder} is not a folder; give --corpus a folder of .mir or .ll files")
    files, digest = [], hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".ll", ".bc")):
        try:
            if not path.is_file():
                raise ValueError(f"{path}: not a regular file")
            module, options = read(path)
            functions = list(_usable(module, path, report))
        except ValueError as error:
            report(f"skipped {error}")
        except OSError as error:
            report(f"skipped {path}: {error.strerror}")
        else:
            name = path.relative_to(folder).as_posix()
            files += [_File(name, functions, module, options)] if functions else []
            module.source_filename = ""
            digest.update(f"{name} {options.llc_args()}\n{print_module(module)}".encode())
    if not files:
        raise CorpusError(f"no file under {folder} holds input that pylower can mutate")
    return IrCorpus(digest.hexdigest()[:16], files=tuple(files))


def _usable(module: Module, path: Path, report: Report) -> Iterator[str]:
    """The functions that have something to edit."""
    too_long = 0
    for name in module.definitions():
        if print_part(name, module.functions.entries[name]).count("\n  ") > MOST_INSTRUCTIONS:
            too_long += 1
            continue
        try:
            if Sites(module.functions[name]).uses:
                yield name
        except IrError as error:
            report(f"skipped {name} in {path}: {error}")
    if too_long:
        report(f"skipped {too_long} in {path} for having over {MOST_INSTRUCTIONS} instructions")


def prepare(module: Module) -> None:
    """Drop debug information, comdats, and the claims in metadata that an edit could falsify."""
    for name in [name for name in module.metadata if not name.isdecimal()]:
        del module.metadata[name]
    for part in [*module.globals.values(), *module.functions.values()]:
        if isinstance(part, Variable | Function):
            part.metadata = list(_kept(dict(part.metadata)).items())
            part.placement = tuple(p for p in part.placement if not p.startswith("comdat"))
    for function in module.functions.values():
        _name_locals(function)
        for block in function.blocks:
            block.instructions = [
                replace(each, records=(), metadata=_kept(each.metadata))
                for each in block.instructions
                if not each.callee_name.startswith(("llvm.dbg.", "llvm.experimental.noalias"))
            ]


def _kept(metadata: dict[str, NodeRef | Node]) -> dict[str, NodeRef | Node]:
    return {kind: node for kind, node in metadata.items() if kind.startswith(_KEPT_METADATA)}


def _name_locals(function: Function) -> None:
    """So that a number after `%` can only be a type's."""

    def named(name: str) -> str:
        return f"local.{name}" if name.isdecimal() else name

    function.parameters = [replace(each, name=named(each.name)) for each in function.parameters]
    for block in function.blocks:
        block.name = named(block.name)
        for each in block.instructions:
            each.result, each.labels = named(each.result), list(map(named, each.labels))
            used = (value for value in each.uses() if isinstance(value, Local))
            each.replace_uses({value.name: Local(value.type, named(value.name)) for value in used})
