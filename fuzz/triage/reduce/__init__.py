"""Shrinking a failing function while it stays valid and fails in the same way."""
