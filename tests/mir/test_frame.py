"""Typed access to a function's YAML fields."""

import subprocess
import sys
from pathlib import Path

import pytest

from pylower.mir.frame import FieldError, FrameObject, frame_objects, function_info, object_name
from pylower.mir.parser import parse_module
from pylower.mir.target import Target

FRAMES = Path(__file__).with_name("frames.ll")
TARGET = Target("gfx90a")


@pytest.fixture
def stage(run_llc):
    def functions(release, *stop):
        printed = run_llc(release, *TARGET.llc_args(), *stop, FRAMES).stdout
        return parse_module(printed, TARGET).functions

    return functions


def by_hand(head, code="S_ENDPGM 0"):
    return parse_module(f"name: f\n{head}\nbody: |\n  bb.0:\n    {code}\n").functions[0]


@pytest.mark.parametrize("release", [14, 16, 19, 22])
def test_only_fixed_objects_have_offsets_before_frame_lowering(stage, release):
    callee, kernel = stage(release, "-stop-before=prologepilog")
    objects = {each.name: each for each in frame_objects(callee)}
    assert objects["%fixed-stack.0"] == FrameObject("%fixed-stack.0", 8, 16, 16, is_fixed=True)
    assert objects["%stack.0"] == FrameObject("%stack.0", 16, 16, None)
    assert objects["%stack.2"].size == 0
    assert all((each.offset is None) != each.is_fixed for each in objects.values())
    assert frame_objects(kernel) == []


@pytest.mark.parametrize("options", [[], ["-simplify-mir"]])
@pytest.mark.parametrize("release", [14, 22])
def test_objects_lie_apart_inside_the_frame_after_it(stage, release, options):
    callee, _ = stage(release, "-stop-after=prologepilog", *options)
    objects = frame_objects(callee)
    assert {each.offset for each in objects if each.stack_id == "sgpr-spill"} == {None}
    placed = [each for each in objects if each.stack_id == "default"]
    used = [byte for each in placed for byte in range(each.offset, each.offset + each.size)]
    assert len(used) == len(set(used))
    assert 0 < max(used) < function_info(callee).stack_size
    assert any(each.is_spill_slot for each in placed)


@pytest.mark.parametrize("release", [14, 16, 19, 22])
def test_function_info(stage, release):
    callee, kernel = map(function_info, stage(release, "-stop-after=finalize-isel"))
    assert callee.arguments["workItemIDY"] == ("$vgpr31", 0x3FF << 10)
    assert callee.arguments["dispatchPtr"] == ("$sgpr4_sgpr5", None)
    assert callee.scratch_rsrc_reg == "$sgpr0_sgpr1_sgpr2_sgpr3"
    assert (callee.is_entry_function, kernel.is_entry_function) == (False, True)
    assert (callee.lds_size, kernel.lds_size, kernel.stack_size) == (0, 32, 0)
    assert kernel.mode["ieee"]
    assert kernel.live_ins[kernel.arguments["kernargSegmentPtr"].register].startswith("%")


def test_hand_written_fields():
    fn = by_hand(
        "liveins: [ { reg: '$vgpr0' } ]\nframeInfo: { isCalleeSavedInfoValid: true }\n"
        "stack:\n- id: 3\n  size: 0x10\n  offset: 8\n"
        "machineFunctionInfo:\n  stackPtrOffsetReg: $sp_reg\n  mode: { ieee: false }",
        "$vgpr0 = V_MOV_B32_e32 %stack.3, implicit $exec",
    )
    assert frame_objects(fn) == [FrameObject("%stack.3", 16, 1, None)]
    info = function_info(fn)
    assert (info.live_ins, info.mode) == ({"$vgpr0": None}, {"ieee": False})
    assert info.stack_size is None
    assert info.is_callee_saved_info_valid


def test_the_convention_tells_an_entry_function():
    fn = by_hand("")
    assert not function_info(fn).is_entry_function
    fn.calling_convention = "amdgpu_ps"
    assert function_info(fn).is_entry_function


@pytest.mark.parametrize("value", ["[ { size: 4 } ]", "[ 1 ]", "[ { id: x } ]", "a: b: c"])
def test_a_malformed_field_is_named(value):
    with pytest.raises(FieldError, match="'stack' of function f is malformed"):
        frame_objects(by_hand(f"stack: {value}"))


def test_object_names():
    names = map(object_name, ["%stack.12.a.b", "%fixed-stack.0", "@stack"])
    assert list(names) == ["%stack.12", "%fixed-stack.0", None]


def test_a_function_without_fields_needs_no_yaml_library():
    code = (
        "import sys; from pylower.mir import frame, parser\n"
        "(fn,) = parser.parse_module('name: f\\nstack: []').functions\n"
        "frame.frame_objects(fn), frame.function_info(fn); sys.exit('yaml' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
