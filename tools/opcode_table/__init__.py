"""Generates the opcode table from the instruction descriptions of LLVM."""
