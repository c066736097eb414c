"""Edits to MIR and IR, which the reducer and the mutators share."""
