"""What every pass takes besides its function, and the error for input that it cannot take."""

from __future__ import annotations

from dataclasses import dataclass

from pylower.mir.runline import REMOVE_ENDCF, RunOptions


@dataclass(frozen=True)
class Options:
    """The options of llc that change what a pass does."""

    opt_level: int = 2
    """llc's `-O`."""
    remove_redundant_endcf: bool = True
    """llc's `-amdgpu-remove-redundant-endcf`."""

    @classmethod
    def of(cls, run: RunOptions) -> Options:
        return cls(run.opt_level, run.switch(REMOVE_ENDCF) is not False)

    @property
    def llc_switches(self) -> tuple[str, ...]:
        """What llc needs besides `-O` to do the same."""
        return () if self.remove_redundant_endcf else (f"-{REMOVE_ENDCF}=0",)


class PassError(ValueError):
    """The function is not of the form that the pass takes."""

    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        self.line = line
        """Line of the instruction at fault; 0 if it is not known."""
