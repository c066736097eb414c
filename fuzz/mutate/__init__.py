"""Cases made by mutating and splicing MIR that the user supplies."""
