"""The templates of a finding's plain-text files, and the filters that keep input inert in them."""

from __future__ import annotations

import re
import shlex
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that the text cannot close."""
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def code(text: str) -> str:
    """A Markdown code span that the text cannot close."""
    ticks = "`" * (_longest_ticks(text) + 1)
    padding = " " * ("`" in text)
    return f"{ticks}{padding}{' '.join(text.split())}{padding}{ticks}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _here_document(text: str) -> str:
    """A shell redirection from a text that is not expanded and cannot end it early."""
    end = "END"
    while end in text.split("\n"):
        end += "_"
    return f"<<'{end}'\n{text.rstrip()}\n{end}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fuzz.triage.findings"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(fenced=fenced, code=code, here=_here_document, words=shlex.join)
    return environment
