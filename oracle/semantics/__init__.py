"""What each instruction means, written once over `Value`.

State. A wave has scalar registers, vector registers, EXEC, MODE, memory, and a hidden mask of its
live lanes. Vector instructions write active lanes only, and compares write zero elsewhere. Scalar
instructions always run. Pseudos have their reference meaning, which no pass has a hand in.

Undefined bits are tracked inside `Value`. They hold junk that is computed on faithfully, so a run
is always one that the hardware could make.

Nothing here knows how lanes are stored, or whether a value is a number or a solver's term.
Not modelled: waits, hazards and timing. An opcode with no meaning here gives a hash of its base
operation and its operands.
"""
