"""What the passes do: MIR, analyses and the four passes, in pure Python."""
