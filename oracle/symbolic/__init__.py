"""`Value` on a solver's terms: finding the waves that seeded ones miss, and proofs.

    bits, terms      the primitives, as terms that stand for every lane of every wave
    evaluation       a term's value on concrete waves
    encoding, solver a term for bitwuzla, and the questions that it is asked
    run              a program's run on all waves at once, with its loops unrolled
    cuts, invariants the same with each loop run once, from any of its iterations
    differences      the ways in which two such runs may differ
    search, models   waves that reach a block or turn a comparison
    proof            that no wave shows a difference

Only `encoding` and `solver` import bitwuzla.
"""

from collections.abc import Callable

from oracle.concrete.guide import Corpus, Guide
from oracle.concrete.sampling import Samples
from oracle.stages.program import Program


def guide_for(
    samples: Samples,
    candidate: Program,
    proves: bool = False,
    corpus: Callable[[], Corpus] = Corpus,
) -> Guide:
    """A campaign asks the solver only if it is to prove."""
    if not (samples.is_thorough or proves):
        return Guide()
    from oracle.symbolic.search import Search

    return Search(samples, candidate, proves, corpus() if samples.is_thorough else Corpus())
