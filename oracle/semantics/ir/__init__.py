"""What each instruction and intrinsic of LLVM IR means, over the machine's `State` and `Value`.

The lanes of a wave are threads that run in lockstep. A value is a list of `Scalar`s. Poison is a
flag beside the undefined bits, and undefined behaviour drops the wave. Where LLVM may choose, as
with `contract` or the lanes of an irreducible cycle, what depends on the choice is undefined.
"""
