"""The IR generator: valid, repeatable, and judged at every pass."""

import json
import subprocess
import sys

from hypothesis import given, settings
from llvmlite import binding

from fuzz.generate import ir
from pylower.mir.target import Target


@given(ir.functions())
@settings(max_examples=60)
def test_any_bytes_give_valid_ir(case):
    module = binding.parse_assembly(ir.module_text([case]))
    module.verify()
    assert not module.get_function("f").is_declaration


def test_larger_batch_only_adds_cases():
    chosen = ir.batch_settings(3, 1, Target("gfx1100"), 22)
    assert ir.cases(chosen, 3, 1, 9)[:4] == ir.cases(chosen, 3, 1, 4)


def test_every_intrinsic_that_the_passes_react_to_is_used():
    text = ir.module_text(ir.cases(ir.IrSettings(Target("gfx900")), 0, 0, 400))
    names = "kill wqm.demote wqm.i32 softwqm strict.wwm strict.wqm set.inactive ps.live live.mask"
    names += (
        " init.exec( init.exec.from.input image.sample image.store exp. raw.buffer.atomic wqm.vote"
    )
    assert [name for name in names.split() if f"@llvm.amdgcn.{name}" not in text] == []


def test_embedded_campaign_runs_all_four_passes(tmp_path):
    options = ["--llvm", "embedded", "--cases", "20", "--seed", "1", "--jobs", "1", "--no-reduce"]
    command = [sys.executable, "-c", "from fuzz.cli import main; main()", "fuzz", *options]
    done = subprocess.run([*command, "--json", "--out", tmp_path / "c"], capture_output=True)
    result = json.loads(done.stdout)
    assert (result["cases"], result["pylower"]["ok"]) == (20, 20)
    assert len({run["pass"] for run in result["runs"]}) == 4
