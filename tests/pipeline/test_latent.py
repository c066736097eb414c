import pytest

from fuzz.compare import compare
from fuzz.compare.latent import is_latent
from fuzz.known import CORPUS
from oracle.llvm import open_llvm
from oracle.llvm.capture import Capture, Point
from pylower.mir.parser import read_module
from pylower.passes import PASSES

BUG = CORPUS / "lcf-combine-dup-operand.mir"
LAST = Point("after", list(PASSES)[-1])


@pytest.fixture(scope="module")
def miscompile(llc22):
    with open_llvm(llc22) as llvm:
        (comparison,) = compare(read_module(BUG).functions, ["si-lower-control-flow"], llvm)
    assert comparison.llvm.verdict == "miscompile"
    return comparison


def latent_given(comparison, last_text):
    return is_latent(comparison, Capture("f", {LAST: last_text} if last_text else {}), [*PASSES])


def test_a_fault_is_latent_if_the_last_mir_is_right(miscompile):
    assert latent_given(miscompile, miscompile.outputs["pylower"]) is True


def test_a_fault_is_still_there_if_the_last_mir_fails_alike(miscompile):
    assert latent_given(miscompile, miscompile.outputs["llvm"]) is False


def test_nothing_is_claimed_of_a_last_mir_that_differs_in_another_way(miscompile):
    lines = miscompile.outputs["pylower"].splitlines(keepends=True)
    assert latent_given(miscompile, "".join(x for x in lines if "_STORE_" not in x)) is None
    assert latent_given(miscompile, None) is None
