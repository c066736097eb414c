"""Machine IR: its model, reader and printer."""
