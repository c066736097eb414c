"""The scalar registers that a kernel starts with. They go by the names in `argumentInfo`."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Final

from pylower.ir.model import Attributes
from pylower.isa import registers
from pylower.mir.frame import Argument
from pylower.mir.target import Target

Places = dict[str, int]
"""The number of each one's first register."""

PRELOADED: Final = "preloaded"
"""The start of the kernel arguments, word by word. Its last register is at `PRELOADED_END`."""
PRELOADED_END: Final = "end of preloaded"
WORDS: Final = {
    "implicitBufferPtr": 2,
    "privateSegmentBuffer": 4,
    "dispatchPtr": 2,
    "queuePtr": 2,
    "kernargSegmentPtr": 2,
    "dispatchID": 2,
    "flatScratchInit": 2,
    "implicitArgPtr": 2,
}
"""The others have one."""
OF_CALLEE: Final[Places] = {
    "dispatchPtr": 4,
    "queuePtr": 6,
    "implicitArgPtr": 8,
    "dispatchID": 10,
    "workGroupIDX": 12,
    "workGroupIDY": 13,
    "workGroupIDZ": 14,
    "LDSKernelId": 15,
}
_UNLESS: Final = {
    "dispatchPtr": "dispatch-ptr",
    "queuePtr": "queue-ptr",
    "implicitArgPtr": "implicitarg-ptr",
    "dispatchID": "dispatch-id",
    "LDSKernelId": "lds-kernel-id",
    **{f"workGroupID{axis.upper()}": f"workgroup-id-{axis}" for axis in "xyz"},
    **{f"workItemID{axis.upper()}": f"workitem-id-{axis}" for axis in "xyz"},
}
_MOST_USER_SGPRS: Final = 16


def is_wanted(name: str, attributes: Attributes) -> bool:
    return f"amdgpu-no-{_UNLESS[name]}" not in attributes


def has_flat_scratch(target: Target) -> bool:
    """Whether scratch is reached without a buffer descriptor."""
    is_architected = target.gpu.version >= (9, 4, 0) and target.generation // 10 != 10
    return is_architected or bool(target.feature("enable-flat-scratch"))


def stated(arguments: Mapping[str, Argument]) -> Places:
    """What lies between the user registers that have a name and the system's is preloaded."""
    places = {
        name: int(first[5:])
        for name, argument in arguments.items()
        if (first := registers.parts(argument.register)[0]).startswith("$sgpr")
    }
    start = max((at + WORDS[name] for name, at in places.items() if name in WORDS), default=0)
    places.pop("firstKernArgPreloadReg", None)
    end = min((at for name, at in places.items() if name not in WORDS), default=32)
    return places | {PRELOADED: start, PRELOADED_END: end}


def possible(target: Target, attributes: Attributes, preloaded: list[int]) -> Iterator[Places]:
    """The ways in which releases lay them out, the likeliest first. `preloaded` has the counts of
    words that the `inreg` arguments may fill."""
    is_hsa = "amdhsa" in target.triple or "mesa3d" in target.triple
    is_architected = has_flat_scratch(target) and not target.feature("enable-flat-scratch")
    may_init = (is_hsa or has_flat_scratch(target)) and not is_architected
    inits = (True, False) if "amdgpu-no-flat-scratch-init" not in attributes else (False,)
    for has_queue, has_kernarg, has_init, words, is_padded in product(
        (True, False) if is_wanted("queuePtr", attributes) else (False,),
        (True, False),
        inits if may_init else (False,),
        preloaded,
        (True, False) if target.gpu.version[:2] == (11, 0) and target.wave_size == 32 else (False,),
    ):
        user = {
            "privateSegmentBuffer": is_hsa and not has_flat_scratch(target),
            "dispatchPtr": is_wanted("dispatchPtr", attributes),
            "queuePtr": has_queue,
            "kernargSegmentPtr": has_kernarg,
            "dispatchID": is_wanted("dispatchID", attributes),
            "flatScratchInit": has_init,
        }
        places, free = {}, 0
        for name in filter(user.__getitem__, user):
            places[name], free = free, free + WORDS[name]
        places |= {PRELOADED: free, PRELOADED_END: free + words}
        if (free := free + words) > _MOST_USER_SGPRS * (1 + (target.gpu.version[:2] == (12, 5))):
            continue
        ids = [
            "workGroupIDX",
            *(n for n in ("workGroupIDY", "workGroupIDZ") if is_wanted(n, attributes)),
        ]
        first = max(free, _MOST_USER_SGPRS - len(ids)) if is_padded else free
        if target.generation < 120:
            places |= {name: first + number for number, name in enumerate(ids)}
        yield places
