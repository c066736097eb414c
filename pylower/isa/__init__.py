"""Facts about amdgcn: its opcodes, registers and GPUs."""
