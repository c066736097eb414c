"""Image instructions and interpolation. Each channel that is read is a hash of where it is read."""

from collections.abc import Sequence
from functools import cache
from typing import Final

from oracle.semantics import unknown
from oracle.semantics.cross_lane import in_waterfall
from oracle.semantics.decoder import Decoder, Fields, instruction
from oracle.semantics.registers import word
from oracle.semantics.state import State, Step, in_order, nothing
from oracle.semantics.value import Value, hashed, whole_quads

_NOT_THE_PLACE: Final = frozenset({"dmask", "vdata"})
_LAST_WRITTEN: Final = (word("last texel written", True, 32),)


@cache
def has_implicit_derivatives(operation: str) -> bool:
    """From the ISA manuals' names, since LLVM's own flag has been wrong."""
    words = operation.split("_")
    if words[0] != "IMAGE" or len(words) < 2:
        return False
    explicit = {"L", "LZ", "D", "CD"}.intersection(words)
    return (words[1] in ("SAMPLE", "GATHER4", "GATHER4H") and not explicit) or "LOD" in words


def with_quad(state: State, value: Value) -> list[Value]:
    """A lane's own value, and then those of the other three lanes of its quad."""
    return [value, *(value.shuffle(state.lane ^ other, state.size) for other in (1, 2, 3))]


def channels(dmask: int, count: int, *, is_packed: bool) -> Sequence[int]:
    """What each word of the result holds. Loads of different channels may be merged into one."""
    if is_packed:
        return [dmask << 4 | word for word in range(count)]
    return [*(channel for channel in range(4) if dmask >> channel & 1), *range(4, 4 + count)]


def _texel(d: Decoder, f: Fields) -> unknown.Reader:
    place = unknown.sources_of(d, f, _NOT_THE_PLACE)
    return lambda state: hashed(state.domain, "texel", [each.read(state) for each in place], 32)


def _noting_texel(d: Decoder, f: Fields) -> Step:
    texel = _texel(d, f)
    return lambda state: state.registers.write(_LAST_WRITTEN, texel(state), state.acting(True, 1))


def _after_own_store(d: Decoder, f: Fields, load: Step) -> Step:
    """A load of the texel that its lane wrote last gives other bits than it would have before."""
    texel, results = _texel(d, f), unknown.results_of(d, f.instr)

    def run(state: State) -> None:
        last = state.registers.read(_LAST_WRITTEN, state.active)
        is_written = last.ne(0) & texel(state).eq(last)
        load(state)
        for result in results:
            result.write(state, result.read(state) ^ is_written.zext(result.width))

    return run


def read(
    state: State,
    name: str,
    values: Sequence[Value],
    address: Sequence[Value],
    chosen: Sequence[int],
    *,
    is_whole: bool = False,
) -> list[Value]:
    """A sample takes the `address` of its quad too: of all of it, or else of the active lanes.

    `values` are the address and then the descriptors. Where those differ within a quad, a waterfall
    loop splits it, and the derivatives are undefined (Vulkan's `quadDivergentImplicitLod`).
    """
    place = [hashed(state.domain, name, values, 32)]
    if has_implicit_derivatives(name.partition(" ")[0]):
        own = hashed(state.domain, name, address, 32)
        quad = with_quad(state, own if is_whole else own.with_undefined(~state.derivative_lanes))
        descriptors = hashed(state.domain, name, values[len(address) :], 32)
        pairs = zip(quad, with_quad(state, descriptors), strict=True)
        place += [each.with_undefined(theirs.ne(descriptors)) for each, theirs in pairs]
    kind = f"{name} of {len(values)} words"
    return [state.uninterpreted(kind, [*place, state.constant(each)], 32) for each in chosen]


def decode(d: Decoder, f: Fields) -> Step:
    step = _hashed(d, f)
    may_change = d.meaning.ordered_accesses and "invariant" not in f.instr.memory
    is_load = f.opcode.operation.startswith("IMAGE_LOAD")
    return _after_own_store(d, f, step) if is_load and may_change else step


def _hashed(d: Decoder, f: Fields) -> Step:
    results = unknown.results_of(d, f.instr)
    if "SAMPLE" in f.opcode.operation and not results:  # It only warms the cache.
        return nothing
    if f.opcode.may_store or not results:
        name, data = unknown.name_of(f), [each.read for each in unknown.sources_of(d, f)]
        site = unknown.lane_site(d, f, name, len(data), protected=True)
        return in_order(unknown.effect(site, name, data, results), _noting_texel(d, f))
    name = unknown.name_of(f, _NOT_THE_PLACE)
    is_packed = "GATHER" in f.opcode.operation or bool(f.immediate("d16"))
    chosen = channels(f.immediate("dmask"), len(results), is_packed=is_packed)[: len(results)]
    tied = {each for reg in f.instr.uses() if reg.suffix for each in d.words(reg)}
    sources = [each for each in unknown.sources_of(d, f, _NOT_THE_PLACE) if each not in tied]
    needs_quad = has_implicit_derivatives(f.opcode.operation)
    address = unknown.sources_of(d, f, _NOT_THE_PLACE | {"srsrc", "rsrc", "ssamp", "samp"})
    address = [each for each in address if each not in tied]
    # It reads its quad whatever EXEC is, but only si-wqm sees to what the other lanes hold.
    is_whole = d.meaning.after_wqm and not in_waterfall(d.block)

    def run(state: State) -> None:
        values = [each.read(state) for each in sources]
        own = [each.read_all(state) for each in address if needs_quad]
        words = read(state, name, values, own, chosen, is_whole=is_whole)
        for result, value in zip(results, words, strict=True):
            result.write(state, value)

    return run


@instruction(
    "V_INTERP_P1_F32 V_INTERP_P2_F32 V_INTERP_MOV_F32",
    "V_INTERP_P1LL_F16 V_INTERP_P1LV_F16 V_INTERP_P2_F16",
)
def interpolate_from_lds(d: Decoder, f: Fields) -> Step:
    sources: list[unknown.Reader] = [each.read for each in unknown.sources_of(d, f)]
    sources.append(lambda state: state.lane >> 2)
    return unknown.hashed(unknown.name_of(f), sources, unknown.results_of(d, f.instr))


def interpolate(d: Decoder, f: Fields) -> Step:
    """The first source is a parameter whose three values lie in the lanes of the quad."""
    name, results = unknown.name_of(f), unknown.results_of(d, f.instr)
    parameter, *others = unknown.sources_of(d, f, frozenset({"$m0"}))[:3]

    def run(state: State) -> None:
        values = [*with_quad(state, parameter.read_all(state)), *(o.read(state) for o in others)]
        unknown.write_hashes(state, name, values, results)

    return run


def load_parameter(d: Decoder, f: Fields) -> Step:
    """One active lane is enough for its whole quad to be written (RDNA3 ISA, 12.2.1)."""
    name, result, sources = unknown.name_of(f), d.operand(f["vdst"]), unknown.sources_of(d, f)

    def run(state: State) -> None:
        value = state.uninterpreted(name, [*(s.read(state) for s in sources), state.lane], 32)
        result.write_lanes(state, value, whole_quads(state.exec).inverse_ballot() & state.running)

    return run
