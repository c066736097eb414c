"""Campaigns: work units, the workers that run them, and the folder that holds the results."""
