"""Read MIR text into the model. Malformed text raises `MirError` with its place and cause."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from pylower.mir import documents, fields, lines
from pylower.mir.body import BodyReader, record_classes
from pylower.mir.documents import Document
from pylower.mir.errors import LineError, MirError, ir_errors
from pylower.mir.ir_section import IrSection, Signature, triple_of
from pylower.mir.model import Function, Instr, Module
from pylower.mir.runline import RunOptions, read_run_options
from pylower.mir.target import Target, TargetError

__all__ = [
    "MirError",
    "ModuleReader",
    "parse_document",
    "parse_function",
    "parse_instr",
    "parse_module",
    "read_module",
]


class ModuleReader:
    """Reads a module one function at a time. `chunks` is its text in pieces of whole lines."""

    def __init__(self, chunks: Iterable[str], path: str) -> None:
        pieces = iter(chunks)
        self.path = path
        self.head = next(pieces, "")
        """The start of the text, where RUN lines stand."""
        self.ir, self._documents = documents.split_chunks(chain([self.head], pieces), path)

    def default_target(self, run: RunOptions | None = None) -> Target:
        """The target of `run` or of the first RUN line. The IR's triple fills in a missing one."""
        run = run or read_run_options(self.head, self.path)
        target = run.target or Target()
        triple = triple_of(self.ir)
        if not triple or (run.target and run.triple_given):
            return target
        try:
            return replace(target, triple=triple)
        except TargetError as error:
            raise MirError(self.path, 1, 1, f"IR section: {error}") from None

    def functions(
        self, target: Target | None = None, only: Collection[str] | None = None
    ) -> Iterator[Function]:
        """Parse each function in turn, or only those with a `Function.label` in `only`."""
        target = target or self.default_target()
        for name, document, signature in self.entries():
            if not only or (name or f"@{signature.ir_name}") in only:
                yield _read_function(document, self._blank(document, signature, target), self.path)

    def entries(self) -> Iterator[tuple[str, Document, Signature]]:
        """Each function's name, unparsed document and signature. The text is read only once."""
        names: set[str] = set()
        unnamed = 0
        for document in self._documents:
            name = document.name
            if name in names:
                line = document.line + document.text.count("\n", 0, document.text.find("name"))
                raise MirError(self.path, line, 1, f"function '{name}' is defined twice")
            with ir_errors():
                signature = self._section.signature(name, unnamed)
            yield name, document, signature
            if name:
                names.add(name)
            else:
                unnamed += 1

    @cached_property
    def _section(self) -> IrSection:
        start = self.head.find((self.ir or "").partition("\n")[0])
        return IrSection(self.ir or "", self.path, self.head.count("\n", 0, max(start, 0)) + 1)

    def _blank(self, document: Document, signature: Signature, base: Target) -> Function:
        try:
            target = signature.target(base)
        except TargetError as error:
            cause = f"target-cpu of '{document.name}': {error}"
            raise MirError(self.path, document.line, 1, cause) from None
        fn = _blank_function(signature, target)
        fn.ir = None if self.ir is None else self._section.module
        return fn


def parse_module(text: str, target: Target | None = None, path: str = "<string>") -> Module:
    """Parse a whole .mir file. Without `target`, its first RUN line gives one."""
    reader = ModuleReader([documents.normalise(text)], path)
    return Module(list(reader.functions(target)), reader.ir, path)


def read_module(path: str | Path, target: Target | None = None) -> Module:
    """Parse the .mir file at `path`. Without `target`, its first RUN line gives one."""
    reader = ModuleReader(documents.read_chunks(path), str(path))
    return Module(list(reader.functions(target)), reader.ir, str(path))


def parse_function(document_text: str, like: Function, path: str = "<string>") -> Function:
    """Parse one function's document. Its target, convention and attributes are those of `like`."""
    document = next(documents.split_text(document_text, path).documents, None)
    if document is None:
        raise MirError(path, 1, 1, "expected a machine function")
    return parse_document(document, like, path)


def parse_document(document: Document, like: Function, path: str) -> Function:
    """As `parse_function`, for a document that was cut from the file at `path`."""
    return _read_function(document, _blank_function(like, like.target), path)


def parse_instr(line: str, classes: dict[str, str] | None = None) -> Instr:
    """Parse one instruction, and enter the register classes that it states in `classes`."""
    text = lines.strip_comment(line.strip())
    stated: dict[str, str] = {}
    try:
        read = lines.parse_line(text)
        if not (isinstance(read, lines.InstrLine) and read.instr):
            raise LineError(0, "expected an instruction")
        record_classes(read, stated, text)
    except LineError as error:
        raise MirError("<string>", 1, error.offset + 1, f"{error.cause} in: {text}") from None
    if classes is not None:
        classes.update({name: written for name, written in stated.items() if written})
    return read.instr


def _blank_function(like: Signature | Function, target: Target) -> Function:
    return Function(
        "",
        target,
        calling_convention=like.calling_convention,
        attributes=like.attributes,
        ir_name=like.ir_name,
    )


def _read_function(document: Document, fn: Function, path: str) -> Function:
    """Fill in `fn`, which so far has only what the IR section says."""
    given: dict[str, fields.Field] = {}
    for field in fields.split_fields(document.text, path, document.line):
        key = field.key
        if key in given:
            cause = f"key '{key}' is given twice; is a '---' missing between two functions?"
            raise MirError(path, field.line, 1, cause)
        given[key] = field
        if key not in ("name", "body"):
            fields.check_brackets(field, path)
        if key == "registers":
            fn.fields[key] = fields.read_registers(field, path, fn.classes)
        elif key not in ("name", "body"):
            fn.fields[key] = fields.clean(field.value)
    if "name" not in given:
        line = min((field.line for field in given.values()), default=document.line)
        raise MirError(path, line, 1, "this document has no 'name:', so it is no machine function")
    fn.name, fn.line = fields.unquote(given["name"].value), given["name"].line
    if "body" in given:
        _read_body(given["body"], fn, path)
    return fn


def _read_body(field: fields.Field, fn: Function, path: str) -> None:
    header, _, text = field.value.partition("\n")
    if header.startswith("|"):
        BodyReader(fn, text, path, field.line + 1).read()
    elif fields.unquote(field.value):
        raise MirError(path, field.line, 1, "expected '|' after 'body:'")
