"""What the passes ask about a function: its CFG, dominators, liveness, definitions and uses."""
