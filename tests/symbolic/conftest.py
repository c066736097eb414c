from tests.simulator.conftest import function

__all__ = ["function"]
