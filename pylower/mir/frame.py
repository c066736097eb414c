"""What a function's YAML fields say about its frame, its arguments and its live-ins.

The fields are kept as text, and are parsed here only when asked for. What they leave out is None
or empty: hand-written MIR has few of them, and a log has no `machineFunctionInfo`.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final, NamedTuple

from pylower.mir.model import Function, Opaque

_ENTRY_CONVENTIONS: Final = frozenset(
    {"spir_kernel", *(f"amdgpu_{stage}" for stage in "kernel vs gs ps cs hs ls es".split())}
)
_PLACEHOLDERS: Final = frozenset({"", "$noreg", "$private_rsrc_reg"})
"""What stands for a register that has not been chosen."""


class FieldError(ValueError):
    """A YAML field of the function that starts at `line` is malformed."""

    def __init__(self, fn: Function, key: str, cause: str) -> None:
        super().__init__(f"'{key}' of function {fn.label} is malformed: {cause}")
        self.line = fn.line


@dataclass(frozen=True, slots=True)
class FrameObject:
    name: str
    """`%stack.0` or `%fixed-stack.1`. An operand may add the variable's name: see `object_name`."""
    size: int
    """Bytes for each lane; 0 if it is variable-sized."""
    alignment: int
    offset: int | None
    """Bytes for each lane from the frame's base; None until frame lowering assigns it."""
    is_fixed: bool = False
    is_spill_slot: bool = False
    stack_id: str = "default"
    """`sgpr-spill` for a slot that lives in the lanes of a VGPR, and so never has an offset."""


class Argument(NamedTuple):
    register: str
    mask: int | None = None
    """The bits of the register that hold it; None for all."""


@dataclass(frozen=True, slots=True)
class FunctionInfo:
    live_ins: Mapping[str, str | None]
    """Each physical register, with the virtual one that it is copied to."""
    arguments: Mapping[str, Argument]
    """`argumentInfo`, by LLVM's names, such as `kernargSegmentPtr` and `workItemIDX`."""
    scratch_rsrc_reg: str | None
    is_entry_function: bool
    """From the calling convention where the fields do not say."""
    lds_size: int | None
    mode: Mapping[str, bool]
    """By LLVM's names, such as `ieee`, `dx10-clamp` and `fp32-input-denormals`."""
    stack_size: int | None
    is_callee_saved_info_valid: bool | None


def object_name(operand: str) -> str | None:
    """`%stack.2` for the operand `%stack.2.buffer`; None if it is no frame index."""
    if not operand.startswith(("%stack.", "%fixed-stack.")):
        return None
    return ".".join(operand.split(".", 2)[:2])


def frame_objects(fn: Function) -> list[FrameObject]:
    """The fixed objects, then the others, in the order of the fields."""
    with _field(fn, "fixedStack") as items:
        objects = [_frame_object(item, "%fixed-stack", True) for item in items]
    with _field(fn, "stack") as items:
        is_laid_out = bool(items) and _is_laid_out(fn)
        return objects + [_frame_object(item, "%stack", is_laid_out) for item in items]


def function_info(fn: Function) -> FunctionInfo:
    with _field(fn, "liveins") as items:
        live_ins = {item["reg"]: item.get("virtual-reg") or None for item in items}
    with _field(fn, "frameInfo") as frame:
        stack_size = _integer(frame.get("stackSize"))
        is_valid = _boolean(frame.get("isCalleeSavedInfoValid"))
    with _field(fn, "machineFunctionInfo") as info:
        is_entry = _boolean(info.get("isEntryFunction"))
        return FunctionInfo(
            live_ins,
            {
                name: Argument(place["reg"], _integer(place.get("mask")))
                for name, place in (info.get("argumentInfo") or {}).items()
                if "reg" in place
            },
            _register(info.get("scratchRSrcReg")),
            fn.calling_convention in _ENTRY_CONVENTIONS if is_entry is None else is_entry,
            _integer(info.get("ldsSize")),
            {name: bool(_boolean(value)) for name, value in (info.get("mode") or {}).items()},
            stack_size,
            is_valid,
        )


def _frame_object(item: Mapping[str, str], prefix: str, is_laid_out: bool) -> FrameObject:
    stack_id = item.get("stack-id", "default")
    has_offset = is_laid_out and stack_id == "default"
    return FrameObject(
        f"{prefix}.{int(item['id'])}",
        _integer(item.get("size")) or 0,
        _integer(item.get("alignment")) or 1,
        (_integer(item.get("offset")) or 0) if has_offset else None,
        is_fixed=prefix == "%fixed-stack",
        is_spill_slot=item.get("type") == "spill-slot",
        stack_id=stack_id,
    )


def _is_laid_out(fn: Function) -> bool:
    """Whether frame lowering has run. llc prints `offset: 0` before that, so the code must tell."""
    with _field(fn, "frameInfo") as frame:
        if _integer(frame.get("stackSize")) == 0:
            return False
    return not fn.classes and not any(
        type(op) is Opaque and object_name(op.text) for op in fn.operands()
    )


@contextmanager
def _field(fn: Function, key: str) -> Iterator[Any]:
    """The field's value, with every scalar a string. A wrong shape in it becomes a `FieldError`."""
    text = fn.fields.get(key, "").strip()
    try:
        yield {} if text in ("", "[]", "{}") else _load(fn.fields[key])
    except FieldError:
        raise
    except KeyError as error:
        raise FieldError(fn, key, f"an entry has no {error}") from None
    except (TypeError, AttributeError):
        raise FieldError(fn, key, "it does not have the shape that llc gives it") from None
    except ValueError as error:
        raise FieldError(fn, key, str(error)) from None


@lru_cache(maxsize=256)
def _load(value: str) -> Any:
    """Most fields stay the same from pass to pass, hence the cache."""
    import yaml  # Campaigns never get here, and so do not pay for the import.

    try:
        return yaml.load(f"key: {value}", yaml.BaseLoader)["key"]
    except yaml.MarkedYAMLError as error:
        raise ValueError(error.problem) from None


def _integer(text: str | None) -> int | None:
    return None if text is None else int(text, 16 if text.lower().startswith("0x") else 10)


def _boolean(text: str | None) -> bool | None:
    return None if text is None else text.lower() in ("true", "yes", "y", "on")


def _register(text: str | None) -> str | None:
    return None if text is None or text in _PLACEHOLDERS else text
