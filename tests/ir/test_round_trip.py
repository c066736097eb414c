"""LLVM reads what we print as the module that we read."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from pylower.ir.extract import extract, name_anonymous
from pylower.ir.parser import parse_module
from pylower.ir.printer import print_module
from pylower.ir.values import Int

TESTS = Path(__file__).parent.parent
OWN = [TESTS / "mir/varied.ll", TESTS / "mir/frames.ll", *sorted(TESTS.glob("shaders/*.ll"))]


def parse_all(text):
    module = parse_module(text)
    for table in (module.types, module.globals, module.attribute_groups, module.metadata):
        list(table.values())
    for fn in module.functions.values():
        list(fn.instructions())
    return module


def test_every_construct(opt, everything_text):
    printed = opt(everything_text)
    assert opt(print_module(parse_all(printed))) == printed
    assert opt(print_module(parse_all(everything_text))) == printed


def test_a_module_that_is_parsed_in_part(opt, everything, everything_text):
    assert opt(print_module(everything)) == opt(everything_text)
    list(everything.functions["memory"].instructions())
    assert everything.functions["helper"].attributes
    assert opt(print_module(everything)) == opt(everything_text)


@pytest.mark.parametrize("release", [14, 16, 19, 22])
def test_the_dialect_of_each_release(opt, release):
    for path in OWN if release >= 19 else OWN[:2]:  # The shaders leave out declarations.
        printed = opt(opt(path.read_text(), release=release), release=release)
        assert opt(print_module(parse_all(printed)), release=release) == printed, path.name


def test_a_sample_of_ockl(opt, missing_tool):
    path = next(Path("/usr/lib").glob("*/amdgcn/bitcode/ockl.bc"), None)
    bitcode = (path or missing_tool("rocm-device-libs is not installed")).read_bytes()
    module = parse_module(name_anonymous(opt(bitcode)))
    sample = random.Random(0).sample(module.definitions(), 60)
    printed = opt(print_module(extract(module, sample)))
    parsed = parse_all(printed)
    assert sorted(parsed.definitions()) == sorted(sample)
    assert opt(print_module(parsed)) == printed


def test_a_sample_of_libclc(opt, missing_tool):
    path = Path("/usr/lib/clc/amdgcn--amdhsa.bc")
    if not (path.exists() and shutil.which("llvm-extract-22")):
        missing_tool("libclc-19 or llvm-22 is not installed")
    pattern = "^_Z(3sin|3pow|6rotate|7shuffle|10atomic_add|11vstore_half)(f|d|ff|Dv2_[a-j]S.*|P.*)$"
    command = ["llvm-extract-22", f"--rfunc={pattern}", path, "-o", "-"]
    printed = opt(subprocess.run(command, capture_output=True, check=True).stdout)
    parsed = parse_all(printed)
    assert len(parsed.definitions()) > 10
    assert opt(print_module(parsed)) == opt(printed)


def test_llvm_22_reads_our_spelling_of_llvm_24s_constants(opt):
    text = Path(__file__).with_name("row_softmax.gfx942.llir").read_text()
    assert "float -inf" in text
    printed = opt(print_module(parse_all(text)).replace("amdgpu9.42", "amdgcn"))
    assert "float 0xFFF0000000000000" in printed
    assert "float 0x3FF7154760000000" in printed


def test_unnamed_values_are_numbered_afresh_after_an_edit(opt):
    module = parse_module(
        "define i32 @f(i32) {\n  %2 = add i32 %0, 1\n  br label %3\n3:\n  %4 = mul i32 %2, %0\n  ret i32 %4\n}"
    )
    fn = module.functions["f"]
    removed = fn.blocks[0].instructions.pop(0)
    for instruction in fn.instructions():
        instruction.replace_uses({removed.result: Int(removed.type, 7)})
    assert "%3 = mul i32 7, %0" in opt(print_module(module), release=14)
