"""A batch of mutants of IR, decided by its parents, its seed and its number alone."""

from __future__ import annotations

import re
from dataclasses import replace
from random import Random
from typing import Final

from fuzz.generate.choices import Choices
from fuzz.generate.ir import IrCase, IrSettings
from fuzz.mutate.ir.corpus import IrParents, prepare
from fuzz.mutate.ir.mutators import MUTATORS, Mutation
from fuzz.mutate.ir.sites import Sites
from pylower.ir.extract import callees, extract
from pylower.ir.model import Function, Module
from pylower.ir.names import NAME, read_name, spell
from pylower.ir.parser import parse_module
from pylower.ir.printer import print_function, print_part

_MOST_EDITS: Final = 8
_POISONING: Final = frozenset("nuw nsw exact disjoint nneg samesign nnan ninf fast".split())
_TOKEN: Final = re.compile(rf'([@%])({NAME})|!(\d+)|"[^"]*"')
_NODES_A_BATCH: Final = 100_000


def mutants(
    parents: IrParents, settings: IrSettings, seed: int, batch_index: int, count: int
) -> list[IrCase]:
    """The first `count` mutants of a batch; a larger count only adds mutants at the end."""
    module, rng = parse_module(parents.text), Random(f"IR mutants {seed} {batch_index}")
    prepare(module)
    for function in filter(lambda each: each.blocks, module.functions.values()):
        _set_target(function, settings)
    batch = []
    for index in range(count):
        parent, name = rng.choice(parents.names), f"case_{batch_index}_{index}"
        function = module.functions[name] = module.functions[parent].copy(name)
        function.linkage, declarations = "", set[str]()
        _mutate(function, Choices(1 + rng.getrandbits(32)), settings, declarations)
        definition, *parts = (_renamed(text, module, batch_index) for text in _needs(module, name))
        del module.functions[name]
        origin = f"{parents.file}:{parent}"
        batch.append(IrCase(name, definition, frozenset({*parts, *declarations}), parent=origin))
    return batch


def _set_target(function: Function, settings: IrSettings) -> None:
    """Its own features stay, unless they are those of another CPU."""
    target, attributes = settings.target, dict(function.attributes)
    if attributes.get("target-cpu", target.cpu) != target.cpu:
        attributes.pop("target-features", None)
    features = ",".join(filter(None, (str(attributes.get("target-features", "")), target.features)))
    function.attributes = attributes | {"target-cpu": target.cpu, "target-features": features}


def _mutate(
    function: Function, choices: Choices, settings: IrSettings, declarations: set[str]
) -> None:
    """A flag that makes poison may no longer hold, so it goes."""
    for use in Sites(function).uses:
        use.user.flags = tuple(flag for flag in use.user.flags if flag not in _POISONING)
    for _ in range(choices.between(1, _MOST_EDITS)):
        if (sites := Sites(function)).uses:
            edit = choices.weighted([(weight, each) for each, weight in MUTATORS.items()])
            edit(Mutation(sites, choices.pick(sites.uses), choices, settings, declarations))


def _needs(module: Module, name: str) -> list[str]:
    """A function, and then all that it needs of its module."""
    cut = extract(module, [name], sorted(callees(module, name)))
    definition = print_function(cut.functions.pop(name))
    for callee in cut.definitions():
        cut.functions[callee] = replace(cut.functions[callee], linkage="internal", qualifiers=())
    tables = cut.types, cut.globals, cut.functions, cut.metadata
    return [definition, *(print_part(*entry) for each in tables for entry in each.entries.items())]


def _renamed(text: str, module: Module, batch_index: int) -> str:
    """Give what a batch takes from its file names of its own, so that batches can share a file."""

    def rename(found: re.Match[str]) -> str:
        if found[3]:
            return f"!{batch_index * _NODES_A_BATCH + int(found[3])}"
        name = read_name(found[2]) if found[1] else ""
        is_global = found[1] == "@" and not name.startswith(("llvm.", f"case_{batch_index}_"))
        is_type = found[1] == "%" and name in module.types
        return found[1] + spell(f"b{batch_index}.{name}") if is_global or is_type else found[0]

    return _TOKEN.sub(rename, text)
