"""`python -m fuzz.cli` is the `pylower` command."""

from fuzz.cli import main

main()
