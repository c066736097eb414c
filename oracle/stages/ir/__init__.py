"""Turns a function of LLVM IR into the same kind of `Program` as a machine function."""
