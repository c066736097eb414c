"""The simulator's one error."""


class UnsupportedError(Exception):
    """The function holds something that the simulator cannot give a meaning."""
