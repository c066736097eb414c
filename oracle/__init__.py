"""What is right: LLVM back ends, the mask simulator and the judge."""
