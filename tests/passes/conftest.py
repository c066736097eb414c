import pytest

from oracle.llvm import open_llvm


@pytest.fixture(scope="module")
def llvm(llc22):
    with open_llvm(llc22) as opened:
        yield opened
