"""Which failures during instruction selection are LLVM's own.

LLVM fails there in the same words whether it has a bug or the IR asks for what the GPU lacks, such
as an intrinsic of another generation. So a failure counts only if the GPU cannot be its cause.
"""

from __future__ import annotations

import re
from typing import Final

from oracle.llvm.failures import Failure
from oracle.verdict import Verdict
from pylower.mir.target import Target

_UNSELECTED: Final = re.compile(r"Cannot select: (?:t\d+: )?(\S+) = (\w+)")
_PLAIN_TYPE: Final = re.compile(r"(v\d+)?(i(1|8|16|32|64)|f(16|32|64))")
_PLAIN_NODES: Final = frozenset(
    """add sub mul mulhs mulhu smul_lohi umul_lohi sdiv udiv srem urem sdivrem udivrem abs abds abdu
    smin smax umin umax saddo uaddo ssubo usubo smulo umulo uaddo_carry usubo_carry addcarry
    subcarry saddsat uaddsat ssubsat usubsat and or xor shl sra srl rotl rotr fshl fshr bswap
    bitreverse ctpop ctlz cttz ctlz_zero_undef cttz_zero_undef fadd fsub fmul fdiv fma fneg fabs
    fcopysign fminnum fmaxnum setcc select vselect select_cc sign_extend zero_extend any_extend
    sign_extend_inreg truncate fp_extend fp_round fp_to_sint fp_to_uint sint_to_fp uint_to_fp
    bitcast BUILD_VECTOR scalar_to_vector extract_vector_elt insert_vector_elt extract_subvector
    insert_subvector concat_vectors vector_shuffle""".split()
)
"""SelectionDAG's arithmetic, which the legalizer must expand where a GPU has no instruction."""
_HARMLESS_TO_DISABLE: Final = re.compile(r"-(real-true16|sramecc|wavefrontsize\d+|xnack)")

_ILL_TYPED_COPY: Final = "Copy Instruction is illegal with mismatching types"
_WRONG_CLASS: Final = "Illegal virtual register"
_MEETS_THE_UNSUPPORTED: Final = frozenset({"", "irtranslator", "legalizer", "instruction-select"})


def unselected_node(message: str) -> str:
    """The operation that SelectionDAG could not select; empty for any other message."""
    return found[2] if (found := _UNSELECTED.match(message)) else ""


def lacks_a_pattern(failure: Failure, target: Target) -> bool:
    """Whether SelectionDAG gave up on plain arithmetic, for a GPU that has all the plain types."""
    found = _UNSELECTED.match(failure.message)
    if not found or found[2] not in _PLAIN_NODES:
        return False
    disabled = (each for each in target.features.split(",") if each.startswith("-"))
    is_whole_gpu = target.generation >= 90 and all(map(_HARMLESS_TO_DISABLE.fullmatch, disabled))
    return is_whole_gpu and all(map(_PLAIN_TYPE.fullmatch, found[1].split(",")))


def breaks_generic_types(failure: Failure, guilty: str) -> bool:
    """Whether one of GlobalISel's combiners or bank selectors made well-typed code ill-typed."""
    return guilty not in _MEETS_THE_UNSUPPORTED and failure.message.startswith(_ILL_TYPED_COPY)


def may_be_the_gpus(failure: Failure) -> bool:
    """For what the verifier says of selection, which copies a DPP control, say, unchecked. Only a
    register of the wrong class is surely LLVM's, if it also stops llc without the verifier."""
    is_own = failure.message.startswith(_WRONG_CLASS) and not failure.by_verifier
    return failure.verdict is Verdict.VERIFIER and not is_own
