"""Mutants of a user's LLVM IR."""
