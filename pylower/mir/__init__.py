"""Machine IR: its model, reader and printer, and facts about amdgcn."""
