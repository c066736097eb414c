"""Cutting a module down, with LLVM's verifier as the judge."""

import pytest

from pylower.ir.extract import callees, declarations, extract
from pylower.ir.parser import parse_module
from pylower.ir.printer import print_module


@pytest.mark.parametrize("is_parsed", [False, True])
@pytest.mark.parametrize("name", ["helper", "own", "memory", "control"])
def test_each_function_stands_alone(opt, everything, name, is_parsed):
    if is_parsed:
        list(everything.globals.values()), list(everything.metadata.values())
        list(everything.functions[name].instructions())
    cut = parse_module(opt(print_module(extract(everything, [name]))))
    assert cut.definitions() == [name]
    assert cut.functions[name].linkage != "internal"
    assert cut.functions[name].attributes == everything.functions[name].attributes
    assert "floats" not in cut.globals
    assert everything.functions["helper"].linkage == "internal"


def test_callees_are_found_through_aliases_and_tables(everything):
    assert callees(everything, "own") == callees(everything, "memory") == {"helper"}
    assert callees(everything, "helper") == set()


def test_an_alias_stays_one_only_with_its_function(opt, everything):
    alone = extract(everything, ["own"])
    assert alone.functions["other_name"].calling_convention == "fastcc"
    both = parse_module(opt(print_module(extract(everything, ["own"], ["helper"]))))
    assert both.globals["other_name"].aliasee.name == "helper"
    assert both.functions["helper"].linkage == "internal"


def test_anonymous_globals_get_names(everything):
    assert "__unnamed_0" in extract(everything, ["memory"]).globals


def test_a_copy_under_another_name(opt, everything):
    twin = everything.functions["own"].copy("a twin")
    twin.blocks[0].instructions[0].flags = ()
    everything.functions[twin.name] = twin
    printed = opt(print_module(extract(everything, ["own", "a twin"])))
    assert (printed.count("add nuw nsw i32"), printed.count("add i32")) == (1, 1)


def test_declarations_for_mir(opt, everything):
    mir = "SI_CALL @helper, @own, debug-location !6 :: (load (s32) from @lds, !tbaa !14)"
    cut = declarations(everything, mir)
    assert (sorted(cut.functions), list(cut.globals)) == (["helper", "own"], ["lds"])
    assert {"6", "8", "14", "15"} <= set(cut.metadata)
    assert "declare fastcc" in opt(print_module(cut))


def test_a_body_that_cannot_be_read_passes_through():
    module = parse_module("declare void @g()\ndefine void @f() {\n  novelty @g\n}\n")
    assert "declare void @g()\n\ndefine void @f() {\n  novelty @g\n}" in print_module(
        extract(module, ["f"])
    )
