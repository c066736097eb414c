"""The mask simulator: runs one function on sixteen seeded waves at once.

State. A wave has scalar registers, vector registers, EXEC and a hidden mask `Live`. Every value
is a pair: concrete bits, and which of them are *unknown* (per bit of a scalar, per lane of a
vector). Unknown bits hold seeded junk that is computed on faithfully, so a run is always one
possible run of the hardware.

EXEC. Vector instructions write active lanes only, and compares write zero elsewhere. Scalar
instructions always run. Pseudos have their reference meaning, which no pass has a hand in.

Equivalence. A run yields *effects*: stores, exports, atomics, calls and what a return reads. An
output is right if each lane has the input's effects in the input's order, with the input's value
wherever that is known, and ends where the input ends.

Not modelled: memory (a load is a hash), timing and hazards, and the result of any opcode without
a handler (a hash of its operands).
"""
