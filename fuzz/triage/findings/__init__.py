"""From failing cases to findings: one for each cause, with a folder that is ready to file."""
