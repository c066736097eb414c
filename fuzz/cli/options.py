"""The options that several commands share, and the checks of their values."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from fuzz.cli.errors import UsageError
from pylower.isa.gpus import split_target_id
from pylower.mir.runline import pass_list
from pylower.mir.target import Target

if TYPE_CHECKING:
    from oracle.llvm import Llvm

PassOption = Annotated[
    list[str] | None,
    typer.Option(
        "--pass",
        metavar="P[,P...]",
        help="si-i1-copies, si-lower-control-flow, si-wqm or si-optimize-exec-masking, "
        "or a chain of them. Repeating the option adds to the chain.",
    ),
]
AnyPassOption = Annotated[
    list[str] | None,
    typer.Option(
        "--pass",
        metavar="P[,P...]",
        help="Any machine pass of llc. On MIR several make a chain. On IR or a log each is judged "
        "on its own, and `pipeline` is the final code.",
    ),
]
GlobalIselOption = Annotated[
    bool | None, typer.Option("--global-isel/--no-global-isel", help="Select with GlobalISel.")
]
LlcArgsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--llc-arg",
        metavar="ARGS",
        help="Further options for llc, in place of the RUN lines'. May be repeated.",
    ),
]
McpuOption = Annotated[
    str | None,
    typer.Option("--mcpu", metavar="CPU", help="The GPU, such as gfx1100 or gfx90a:xnack-."),
]
MattrOption = Annotated[
    str | None,
    typer.Option("--mattr", metavar="FEATURES", help="Target features, such as +wavefrontsize64."),
]
MtripleOption = Annotated[
    str | None,
    typer.Option("--mtriple", metavar="TRIPLE", help="The triple, such as amdgcn-amd-amdpal."),
]
OptLevelOption = Annotated[
    int | None, typer.Option("-O", min=0, max=3, metavar="LEVEL", help="llc's optimisation level.")
]
_LLVM_HELP = "A path or command (llc-22), a release (19), docker:22, docker:IMAGE or embedded."
LlvmOption = Annotated[str | None, typer.Option("--llvm", metavar="L", help=_LLVM_HELP)]
LlvmsOption = Annotated[
    list[str] | None, typer.Option("--llvm", metavar="L", help=f"{_LLVM_HELP} May be repeated.")
]
BaselineOption = Annotated[
    str | None,
    typer.Option(
        "--baseline", metavar="L", help="Fail only where --llvm is wrong and this LLVM is not."
    ),
]
FunctionsOption = Annotated[
    list[str] | None,
    typer.Option("--function", metavar="NAME", help="Only this function. May be repeated."),
]
ProveOption = Annotated[
    bool, typer.Option("--prove", help="Also try to prove each output right, for every wave.")
]
VerboseOption = Annotated[
    bool,
    typer.Option(
        "-v", "--verbose", help="Show a counterexample's inputs and both paths, and a whole diff."
    ),
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON object on standard output.")
]


def parse_passes(*values: str) -> tuple[str, ...]:
    """The chain that values of `--pass` name together."""
    text = ",".join(values)
    names = known_passes(pass_list(text))
    if not names:
        raise UsageError(f"--pass '{text}' names no pass; choose from {pass_choices()}")
    return names


def known_passes(names: Iterable[str], origin: str = "") -> tuple[str, ...]:
    """`names`, if each is a pass of pylower's. `origin` says where they came from."""
    from pylower.passes import PASSES

    chain = tuple(names)
    for name in chain:
        if name not in PASSES:
            near = difflib.get_close_matches(name, PASSES, 1)
            hint = f" (did you mean {near[0]}?)" if near else ""
            raise UsageError(
                f"{origin}unknown pass '{name}'{hint}; give --pass one of {pass_choices()}"
            )
    return chain


def require_passes(llvm: Llvm, names: Iterable[str]) -> None:
    """Refuse a name that is no machine pass of an LLVM."""
    from oracle.llvm.passes import require_machine_pass
    from pylower.passes import PASSES

    for name in names:
        if name not in PASSES:
            require_machine_pass(llvm, name)


def pass_choices() -> str:
    from pylower.passes import PASSES

    return ", ".join(PASSES)


def override_target(
    base: Target | None, mcpu: str | None, mattr: str | None, mtriple: str | None
) -> Target:
    """`base`, with each option that was given in place of its own value."""
    base = base or Target()
    cpu, own = split_target_id(base.cpu if mcpu is None else mcpu)
    features = [base.features, *own] if mattr is None else [*own, mattr]
    return Target(cpu, ",".join(filter(None, features)), mtriple or base.triple)
