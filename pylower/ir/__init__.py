"""LLVM IR as LLVM 14 to 24 print it: the model, its reader and its printer."""
