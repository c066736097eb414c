"""What each instruction and intrinsic of LLVM IR means, over the machine's `State` and `Value`."""
