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
    others: tuple[str, ...] = ()
    """Those that only llc heeds, such as `-stress-regalloc=4` or `-start-before=greedy`."""

    @classmethod
    def of(cls, run: RunOptions) -> Options:
        others = [option for option in run.code_options() if REMOVE_ENDCF not in option]
        return cls(run.opt_level, run.switch(REMOVE_ENDCF) is not False, (*others, *run.limits()))

    @property
    def llc_switches(self) -> tuple[str, ...]:
        """What llc needs besides `-O` to do the same."""
        return self.others + (() if self.remove_redundant_endcf else (f"-{REMOVE_ENDCF}=0",))


class PassError(ValueError):
    """The function is not of the form that the pass takes."""

    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        self.line = line
        """Line of the instruction at fault; 0 if it is not known."""
