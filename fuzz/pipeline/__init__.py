"""Judge the passes on the MIR that LLVM's real pipeline makes of IR."""
