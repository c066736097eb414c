"""Edits of one function of LLVM IR, as text, so that it stays in its release's dialect.

They know nothing of types. An edit that breaks one is caught by LLVM's parser, cheaply.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Final

_NAME: Final = r'(?:"[^"]*"|[-\w$.]+)'
_LOCAL: Final = re.compile(rf"%{_NAME}")
_RESULT: Final = re.compile(rf"(%{_NAME}) = ")
_LABEL: Final = re.compile(rf"({_NAME}):")
_TARGET: Final = re.compile(rf"label (%{_NAME})")
_INCOMING: Final = re.compile(rf"\[ ?((?:[^\[\]]|\[[^\[\]]*\])*?), (%{_NAME}) ?\]")
_COMMENT: Final = re.compile(r'("[^"]*")|\s*;.*')
_ATTACHMENT: Final = re.compile(r",? ![\w.]+ !\d+")
_SWITCH: Final = re.compile(r"^\s*switch [^\]]*\]", re.MULTILINE)


@dataclass
class IrFunction:
    head: str
    """The `define` line."""
    blocks: dict[str, list[str]]
    """Instructions by label, which has its `%`."""

    @classmethod
    def parse(cls, text: str) -> IrFunction:
        """Numbered values get names, since deleting one would leave a gap. Metadata is dropped."""
        text = _ATTACHMENT.sub("", _COMMENT.sub(lambda found: found[1] or "", text))
        text = _SWITCH.sub(lambda found: " ".join(found[0].split()), text)
        text = re.sub(r"(?<=%)(?=\d+\b)|^(?=\d+:)", "v", text, flags=re.MULTILINE)
        opening = re.search(r"\{[ \t]*\n", text) or re.search(r"\{(?!.*\{)", text)
        end = opening.end() if opening else 0
        head = " ".join(text[:end].split())
        label = f"%v{len(re.findall(r'%v[0-9]+', head))}"
        blocks: dict[str, list[str]] = {}
        for line in filter(None, map(str.strip, text[end : text.rindex("}")].split("\n"))):
            if found := _LABEL.fullmatch(line):
                label = f"%{found[1]}"
            elif not line.startswith("#dbg_") and "@llvm.dbg." not in line:
                blocks.setdefault(label, []).append(line)
        return cls(head, blocks)

    def __str__(self) -> str:
        blocks = (
            f"{label[1:]}:\n" + "".join(f"  {line}\n" for line in lines)
            for label, lines in self.blocks.items()
        )
        return f"{self.head}\n" + "\n".join(blocks) + "}\n"

    def lines(self) -> list[str]:
        return [line for lines in self.blocks.values() for line in lines]

    def size(self) -> tuple[int, int]:
        return len(self.lines()), len(_LOCAL.findall(str(self)))

    def edited(self, edit: IrEdit) -> IrFunction:
        copy = IrFunction(self.head, {label: [*lines] for label, lines in self.blocks.items()})
        edit(copy)
        _prune_blocks(copy)
        _drop_unused(copy)
        return copy


IrEdit = Callable[[IrFunction], None]


def ir_edits(fn: IrFunction) -> Iterator[IrEdit]:
    """Those that remove most come first."""
    yield lambda _: None
    effects = [line for line in fn.lines() if line.startswith(("store ", "call ", "tail call "))]
    length = len(effects) // 2
    while length:
        for start in range(0, len(effects), length):
            yield partial(_delete, effects[start : start + length])
        length //= 2
    yield from (partial(_delete, [line]) for line in effects[:1])
    for label, lines in fn.blocks.items():
        if len(targets := dict.fromkeys(_TARGET.findall(lines[-1]))) > 1:
            yield from (partial(_jump, label, target) for target in targets)
    yield from (partial(_merge, label) for label in reversed(fn.blocks))
    for line in reversed(fn.lines()):
        if result := _RESULT.match(line):
            operands = [name for name in _LOCAL.findall(line)[1:] if name not in fn.blocks]
            for other in dict.fromkeys(["zeroinitializer", *operands]):
                if other != result[1]:
                    yield partial(_substitute, result[1], other)


def _delete(doomed: list[str], fn: IrFunction) -> None:
    for lines in fn.blocks.values():
        lines[:] = [line for line in lines if line not in doomed]


def _jump(label: str, target: str, fn: IrFunction) -> None:
    if label in fn.blocks and target in fn.blocks:
        fn.blocks[label][-1] = f"br label {target}"


def _rename(name: str, other: str, fn: IrFunction) -> None:
    for lines in fn.blocks.values():
        lines[:] = [_LOCAL.sub(lambda m: other if m[0] == name else m[0], line) for line in lines]


def _substitute(name: str, other: str, fn: IrFunction) -> None:
    _delete([line for line in fn.lines() if line.startswith(f"{name} = ")], fn)
    _rename(name, other, fn)


def _sources(fn: IrFunction, label: str) -> list[str]:
    return [source for source, lines in fn.blocks.items() if label in _TARGET.findall(lines[-1])]


def _merge(label: str, fn: IrFunction) -> None:
    """Append a block to its only predecessor."""
    sources = _sources(fn, label)
    if len(sources) == 1 and fn.blocks[sources[0]][-1] == f"br label {label}":
        while " = phi " in (line := fn.blocks[label][0]):
            _substitute(line.partition(" = ")[0], _INCOMING.findall(line)[0][0], fn)
        fn.blocks[sources[0]][-1:] = fn.blocks.pop(label)
        _rename(label, sources[0], fn)


def _prune_blocks(fn: IrFunction) -> None:
    """Drop the blocks that nothing reaches, and the inputs of phis whose edges are gone."""
    reached = [next(iter(fn.blocks))]
    for label in reached:
        targets = dict.fromkeys(_TARGET.findall(fn.blocks[label][-1]))
        reached += [target for target in targets if target not in reached]
    fn.blocks = {label: lines for label, lines in fn.blocks.items() if label in reached}
    for label, lines in fn.blocks.items():
        for place, line in enumerate(lines):
            if " = phi " in line and (inputs := list(_INCOMING.finditer(line))):
                kept = [found[0] for found in inputs if found[2] in _sources(fn, label)]
                lines[place] = line[: inputs[0].start()] + ", ".join(kept)


def _drop_unused(fn: IrFunction) -> None:
    """Delete the values that no instruction without a result depends on."""
    definitions = {found[1]: line for line in fn.lines() if (found := _RESULT.match(line))}
    pending = [line for line in fn.lines() if not _RESULT.match(line) or "atomic" in line]
    needed = set(pending)
    while pending:
        for name in _LOCAL.findall(pending.pop()):
            if name in definitions and definitions[name] not in needed:
                needed.add(definitions[name])
                pending.append(definitions[name])
    for lines in fn.blocks.values():
        lines[:] = [line for line in lines if line in needed]
