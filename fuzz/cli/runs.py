"""The runs of llc that a file asks for: each of its RUN lines, under the command line's options."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from fuzz.cli.errors import UsageError, note
from fuzz.cli.options import override_target
from pylower.mir.errors import MirError
from pylower.mir.runline import RunOptions, from_llc_args, pass_list, read_run_lines
from pylower.mir.target import Target

if TYPE_CHECKING:
    from fuzz.compare import Builds


@dataclass(frozen=True)
class Overrides:
    """What the command line says. Each value that is None comes from the file's RUN line."""

    passes: Sequence[str] | None = None
    mcpu: str | None = None
    mattr: str | None = None
    mtriple: str | None = None
    opt_level: int | None = None
    functions: Sequence[str] | None = None
    global_isel: bool | None = None
    llc_args: Sequence[str] | None = None
    prove: bool = False

    @property
    def pass_names(self) -> tuple[str, ...]:
        """Those of `--pass`. Only an llc can say whether they exist."""
        text = ",".join(self.passes or ())
        if self.passes and not pass_list(text):
            raise UsageError(f"--pass '{text}' names no pass")
        return pass_list(text)

    def applied_to(self, run: RunOptions) -> RunOptions:
        """With a target, and with only those other options that bear on the code."""
        run = replace(run, extra=run.code_options(), expects_failure=False, input_is_piped=False)
        if self.llc_args is not None:
            given = from_llc_args([word for each in self.llc_args for word in _words(each)])
            if given.target or given.passes or given.opt_level != RunOptions().opt_level:
                raise UsageError("give the target, -O and the passes as options of pylower's own")
            for option in given.extra:
                if "global-isel" not in option and not RunOptions(extra=(option,)).code_options():
                    raise UsageError(
                        f"--llc-arg takes options that change the code, and name no file; for "
                        f"{option}, give --llvm a script around llc"
                    )
            limited = given if given.limits() else run
            run = replace(
                limited,
                target=run.target,
                triple_given=run.triple_given,
                opt_level=run.opt_level,
                extra=given.code_options(),
            )
        if self.global_isel is not None:
            others = (option for option in run.extra if option != "-global-isel")
            run = replace(run, extra=(*others, *["-global-isel"] * self.global_isel))
        return replace(
            run,
            target=override_target(run.target, self.mcpu, self.mattr, self.mtriple),
            triple_given=bool(self.mtriple or (run.target and run.triple_given)),
            opt_level=run.opt_level if self.opt_level is None else self.opt_level,
        )


def _words(llc_arg: str) -> list[str]:
    try:
        return shlex.split(llc_arg)
    except ValueError as error:
        raise UsageError(f"--llc-arg {llc_arg}: {str(error).lower()}") from None


def runs_of(
    text: str, path: str, overrides: Overrides, adapt: Callable[[RunOptions], list[RunOptions]]
) -> list[RunOptions]:
    """Each distinct run. `adapt` makes of a RUN line what the kind of file needs."""
    lines = read_run_lines(text, path)
    ours = [run for run in lines if not run.target_error]
    if lines and not ours and not (overrides.mcpu or overrides.mtriple):
        raise MirError(path, lines[0].line, 1, f"RUN line: {lines[0].target_error}")
    usable = [run for run in ours if not run.expects_failure] or ours
    for run in (run for run in lines if run not in usable):
        why = run.target_error.partition(";")[0] or "it expects llc to fail"
        note(f"{path}:{run.line}: this RUN line is left out: {why}")
    adapted = (
        each for run in usable or [RunOptions()] for each in adapt(overrides.applied_to(run))
    )
    return list(dict.fromkeys(adapted))


def replay_options(run: RunOptions, builds: Builds | None, is_one_of_many: bool) -> list[str]:
    """The options that make the same run again. Empty ones rule out the other RUN lines."""
    target, named = run.target or Target(), {}
    if builds:
        named = {"llvm": builds.llvm.name, "baseline": builds.baseline and builds.baseline.name}
    named |= {"mtriple": target.triple, "mcpu": target.cpu, "mattr": target.features}
    named["llc-arg"] = shlex.join([*run.limits(), *run.extra])
    always = ("mcpu", "mattr", "llc-arg") if is_one_of_many else ()
    options = [f"--{name}={value}" for name, value in named.items() if value or name in always]
    return [*options, f"-O{run.opt_level}"]


def unusual_options(run: RunOptions) -> list[str]:
    """What tells a run from another for the same GPU."""
    return [*[f"-O{run.opt_level}"] * (run.opt_level != 2), *run.limits(), *run.extra]
