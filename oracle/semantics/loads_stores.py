"""The memory instructions: from each encoding's operands to an address, data and an `Access`."""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Final, NamedTuple

from oracle.semantics import atomics, memory, unknown
from oracle.semantics.decoder import M0, Decoder, Fields
from oracle.semantics.memory import Access, Space
from oracle.semantics.operands import Operand, Part
from oracle.semantics.state import State, Step, UnsupportedError, in_order, nothing
from oracle.semantics.value import Value, concat, hashed
from pylower.ir.types import PointerType
from pylower.isa.opcodes import Encoding
from pylower.mir.model import Reg

Address = Callable[[State], Value]

_SIZES: Final = {"BYTE": 1, "SHORT": 2, "DWORD": 4}
_TRANSFER: Final = re.compile(
    r"[A-Z_]*?_(?P<verb>LOAD|STORE|READ|WRITE)(?P<two>2(?:ST64)?)?(?P<to_lds>_LDS)?_"
    r"(?:(?P<sign>[US]?)(?P<unit>BYTE|SHORT|DWORD)(?:X(?P<count>\d+))?|(?P<type>[BUI])(?P<bits>\d+))"
    r"(?P<d16>_D16)?(?P<high>_HI)?(?P<also_to_lds>_LDS)?"
)
_CACHE_CONTROL: Final = re.compile(r"_(INV|WB|WBINV|PREFETCH|ATC_PROBE|DISCARD|NOP)")
_ORDERINGS: Final = re.compile(r"\b(?:unordered|monotonic|acquire|release|acq_rel|seq_cst)\b")
_ALIASING: Final = re.compile(r"(?:%ir\.|@)[^ ,)]+|!(?:tbaa|alias\.scope|noalias) [^,)]+")
_SPACES: Final = {
    Encoding.FLAT: Space.FLAT,
    Encoding.SCRATCH: Space.PRIVATE,
    Encoding.DS: Space.LOCAL,
}


class _Transfer(NamedTuple):
    """What the name of a plain load or store says."""

    loads: bool
    size: int
    signed: bool
    half: int | None
    """Which half of the register a D16 form uses."""
    stride: int
    """For DS forms with two addresses, the bytes that a unit of their offsets stands for."""
    to_lds: bool


@cache
def _transfer(operation: str) -> _Transfer | None:
    if not (name := _TRANSFER.fullmatch(operation)):
        return None
    size = (
        _SIZES[name["unit"]] * int(name["count"] or 1) if name["unit"] else int(name["bits"]) // 8
    )
    return _Transfer(
        name["verb"] in ("LOAD", "READ"),
        size,
        name["sign"] == "S" or name["type"] == "I",
        int(bool(name["high"])) if name["d16"] else None,
        {None: 0, "2": size, "2ST64": 64 * size}[name["two"]],
        bool(name["to_lds"] or name["also_to_lds"]),
    )


def _typed_transfer(f: Fields, generation: int) -> _Transfer | None:
    """A typed buffer access converts nothing if its format has 32 bits for each channel."""
    if not (name := re.fullmatch(r"TBUFFER_(LOAD|STORE)_FORMAT_(XY?Z?W?)", f.opcode.operation)):
        return None
    count = len(name[2])
    if generation < 100:
        formats = [(4, 11, 13, 14)[count - 1] | kind << 4 for kind in (4, 5, 7)]
    else:
        first = ((20, 62, 72, 75) if generation < 110 else (20, 48, 58, 61))[count - 1]
        formats = [first, first + 1, first + 2]  # UINT, SINT and FLOAT, as above.
    return _transfer(f"BUFFER_{name[1]}_DWORDX{count}") if f["format"] in formats else None


def decode(d: Decoder, f: Fields) -> Step:
    operation = f.opcode.operation
    if _CACHE_CONTROL.search(operation):
        return nothing
    transfer, update = _transfer(operation), atomics.of_operation(operation)
    is_format = "_FORMAT_" in operation
    if f.opcode.encoding is Encoding.MTBUF and d.meaning.ordered_accesses:  # IR hashes them all.
        transfer = _typed_transfer(f, d.target.generation)
    if not (f.opcode.index and (transfer or update or is_format)):
        return unknown.memory_instruction(d, f)
    access = _access(d, f)
    address = _address(d, f, access.space)
    if update:
        return _atomic(d, f, access, address, update)
    if transfer is None:
        return unknown.memory_instruction(d, f, address)
    if transfer.stride:
        return _two_addresses(d, f, access, address, transfer)
    if transfer.to_lds:
        return _load_to_lds(f, access, address, transfer)
    if transfer.loads:
        return _load(d, f, access, address, transfer)
    return _store(d, f, access, address, transfer)


def _names_space(memory_operands: str, *numbers: int) -> bool:
    """llc prints the address space at the end. A test may give it only in the pointer's type."""
    return any(f"addrspace{gap}{n})" in memory_operands for n in numbers for gap in " (")


@lru_cache(maxsize=1024)
def described(memory_operands: str) -> Access:
    """The space is that of the operand, where it tells scratch from the rest."""
    flags = re.sub(r"\b(from|into|on) .*", "", memory_operands)
    scope = re.search(r'syncscope\("([^"]*)"\)', flags)
    ordering = _ORDERINGS.search(flags)
    is_on_stack = re.search(r"(from|into) (%(fixed-)?stack\.|stack\b)", memory_operands)
    is_private = is_on_stack or _names_space(memory_operands, 5)
    return Access(
        Space.PRIVATE if is_private else Space.GLOBAL,
        ordering=ordering[0] if ordering else "",
        scope=scope[1] if scope else "",
        volatile="volatile" in flags,
        invariant="invariant" in flags or _names_space(memory_operands, 4, 6),
        aliasing=" ".join(_ALIASING.findall(memory_operands)),
    )


def _as_llc_prints(d: Decoder, memory_operands: str) -> str:
    """A test may leave the address space to the IR value that it names."""
    named = "addrspace" not in memory_operands and re.search(r"%ir\.([-\w.$]+)", memory_operands)
    header = d.fn.ir.functions.get(d.fn.ir_name or d.fn.name) if named and d.fn.ir else None
    if not (named and header):
        return memory_operands
    types = {each.name: each.type for each in header.parameters}
    types |= {each.result: each.type for each in header.instructions()}
    found = types.get(named[1])
    space = found.address_space if isinstance(found, PointerType) else 0
    return f"{memory_operands[:-1]}, addrspace {space})" if space else memory_operands


def _access(d: Decoder, f: Fields) -> Access:
    instr, encoding = f.instr, f.opcode.encoding
    memory = _as_llc_prints(d, instr.memory)
    stated, is_global = described(memory), _names_space(memory, 1)
    space = _SPACES.get(encoding, Space.GLOBAL)
    if encoding is Encoding.DS and f.immediate("gds"):
        space = Space.REGION
    elif encoding is Encoding.FLAT and d.target.generation < 90 and is_global:
        space = Space.GLOBAL
    elif encoding is Encoding.MUBUF:
        is_stack = f["srsrc"] == Reg(d.symbols.scratch_descriptor) and not instr.memory
        space = Space.PRIVATE if is_stack else stated.space
    is_bare = not instr.memory and f.opcode.may_store and d.meaning.bare_stores_are_volatile
    is_bare &= space is not Space.PRIVATE
    protected = unknown.is_protected(f)
    if f.opcode.may_store and d.in_strict_expression and d.meaning.live_only and not protected:
        raise UnsupportedError(f"{instr.opcode} has an effect and stands in a strict expression")
    return stated._replace(
        space=space,
        where=d.where(instr),
        volatile=stated.volatile or is_bare,
        protected=protected,
        scalar=encoding is Encoding.SMEM,
    )


def _sum(parts: Sequence[Operand], offset: int, width: int) -> Address:
    def address(state: State) -> Value:
        total = parts[0].read(state).zext(width) if parts else state.constant(0, width)
        for part in parts[1:]:
            total += part.read(state).zext(width)
        return total + offset if offset else total

    return address


def _address(d: Decoder, f: Fields, space: Space) -> Address:
    encoding, offset = f.opcode.encoding, f.immediate("offset")
    if encoding in (Encoding.MUBUF, Encoding.MTBUF):
        return _buffer_address(d, f, space)
    if encoding is Encoding.SMEM:
        return _scalar_address(d, f)
    if space not in (Space.FLAT, Space.GLOBAL):
        return _sum([d.operand(f[n]) for n in ("addr", "vaddr", "saddr") if n in f], offset, 32)
    if "saddr" in f:
        return _sum([d.operand(f["saddr"], 64), d.operand(f["vaddr"])], offset, 64)
    return _sum([d.operand(f["vaddr"], 64)], offset, 64)


def _scalar_address(d: Decoder, f: Fields) -> Address:
    offset = f.immediate("offset") * (4 if d.target.generation < 80 else 1)
    more = [d.operand(f["soffset"])] if "soffset" in f else []
    if d.width(f.reg("sbase")) == 64:
        address = _sum([d.operand(f["sbase"], 64), *more], offset, 64)
        return lambda state: state.first_lane(address(state))
    descriptor, within = d.words(f["sbase"]), _sum(more, offset, 32)
    return lambda state: buffer_address([w.read(state) for w in descriptor], within(state))


def buffer_address(descriptor: Sequence[Value], offset: Value, index: Value | None = None) -> Value:
    """Each descriptor names a buffer of its own, without bounds, with 4 GiB for each index."""
    buffer = hashed(offset.domain, "buffer", descriptor, 32)
    first = memory.FIRST_BUFFER >> 32
    return concat(offset, (buffer if index is None else buffer + index) & first - 1 | first)


def _buffer_address(d: Decoder, f: Fields, space: Space) -> Address:
    form, scalar = f.instr.opcode, d.operand(f["soffset"])
    vector = [d.operand(f["vaddr"], 32, "BOTHEN" in form)] if re.search("OFFEN|BOTH", form) else []
    if space is Space.PRIVATE:  # The scalar offset counts the bytes of all lanes.
        own, shift = _sum(vector, f.immediate("offset"), 32), d.size.bit_length() - 1
        return lambda state: own(state) + (scalar.read(state) >> shift)
    serves_global = d.target.generation < 90 or d.target.feature("flat-for-global") is False
    if (serves_global and _names_space(_as_llc_prints(d, f.instr.memory), 1)) or "ADDR64" in form:
        pointer = [d.operand(f["vaddr"], 64)] if "ADDR64" in form else vector
        return _sum([d.operand(f["srsrc"], 64), scalar, *pointer], f.immediate("offset"), 64)
    descriptor, within = d.words(f["srsrc"]), _sum([scalar, *vector], f.immediate("offset"), 32)
    index = d.operand(f["vaddr"]) if re.search("IDXEN|BOTHEN", form) else None
    return lambda state: buffer_address(
        [w.read(state) for w in descriptor], within(state), index.read(state) if index else None
    )


def _load(d: Decoder, f: Fields, access: Access, address: Address, transfer: _Transfer) -> Step:
    results, size = d.words(f.instr.reg(0)), transfer.size
    if size >= 4:
        return _load_words(results, access, address, size)
    (result,) = results
    half = transfer.half if result.width == 32 else None
    tied = f.get("vdst_in", "vdata_in")
    kept = None if half is None else Part(d.operand(tied or f.instr.reg(0)), 16 - 16 * half, 16)
    width = 16 if kept else result.width
    has_ecc = d.target.gpu.has_sram_ecc and d.target.feature("sramecc")

    def run(state: State) -> None:
        (value,) = memory.load(state, access, address(state), size)
        value = value.sext(width) if transfer.signed else value.zext(width)
        if kept:
            other = state.junk("d16", 16, True) if has_ecc else kept.read(state)
            value = concat(other, value) if half else concat(value, other)
        result.write(state, value)

    return run


def _load_words(results: Sequence[Operand], access: Access, address: Address, size: int) -> Step:
    def run(state: State) -> None:
        words = memory.load(state, access, address(state), size)
        for result, value in zip(results, words, strict=False):
            result.write(state, value)

    return run


def _store(d: Decoder, f: Fields, access: Access, address: Address, transfer: _Transfer) -> Step:
    data = d.words(f.first("vdata", "data0", "sdata"), (transfer.size + 3) // 4)
    if transfer.size < 4:
        data = [Part(data[0], 16 * (transfer.half or 0), 8 * transfer.size)]
    return _store_words(data, access, address)


def _store_words(data: Sequence[Operand], access: Access, address: Address) -> Step:
    return lambda state: memory.store(state, access, address(state), [w.read(state) for w in data])


def _two_addresses(
    d: Decoder, f: Fields, access: Access, base: Address, transfer: _Transfer
) -> Step:
    offsets = [f.immediate(name) * transfer.stride for name in ("offset0", "offset1")]
    if not transfer.loads:
        steps = [
            _store_words(d.words(f[name]), access, _displaced(base, offset))
            for name, offset in zip(("data0", "data1"), offsets, strict=True)
        ]
        return in_order(*steps)
    results = d.words(f.instr.reg(0))

    def run(state: State) -> None:
        start = base(state)
        words = [w for at in offsets for w in memory.load(state, access, start + at, transfer.size)]
        for result, value in zip(results, words, strict=True):
            result.write(state, value)

    return run


def _displaced(base: Address, offset: int) -> Address:
    return lambda state: base(state) + offset


def _load_to_lds(f: Fields, access: Access, address: Address, transfer: _Transfer) -> Step:
    """Lane after lane, from M0 and the instruction's offset on."""
    size, offset = transfer.size, f.immediate("offset")
    source, target = access._replace(volatile=False), access._replace(space=Space.LOCAL)

    def run(state: State) -> None:
        words = memory.load(state, source, address(state), size)
        words = [each.sext(32) if transfer.signed else each.zext(32) for each in words]
        place = M0.read(state) + offset + state.lane * (16 if size > 4 else 4)
        memory.store(state, target, place, words)

    return run


def _atomic(
    d: Decoder, f: Fields, access: Access, address: Address, update: atomics.Update
) -> Step:
    width, is_ds = update.width, f.opcode.encoding is Encoding.DS
    if is_ds:
        operands = [d.operand(f[name], width) for name in ("data0", "data1") if name in f]
    else:
        data = f.first("vdata_in", "vdata", "sdata")
        operands = [d.operand(data, width, n * width // 32) for n in range(update.arity)]
    if f.opcode.operation.startswith("DS_CMPST_"):  # It alone has the comparand first.
        operands.reverse()
    result = d.operand(f.instr.reg(0), width) if f.opcode.operands[0].is_def else None
    scalars = [each for name in ("srsrc", "soffset") if name in f for each in d.words(f[name])]
    awaits_waterfall = d.meaning.illegal_copies and not d.meaning.is_candidate

    def run(state: State) -> None:
        if awaits_waterfall:
            memory.drop_if_reordered(state, [each.read(state) for each in scalars])
        values = [operand.read(state) for operand in operands]
        old = memory.atomic(state, access, address(state), update.name, values, update.function)
        if result:
            result.write(state, old)

    return run
