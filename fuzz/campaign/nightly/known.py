"""A list of known findings: the one that pylower ships, or a user's own."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from fuzz.files import write_file
from fuzz.known import CORPUS

FORMAT: Final = 1


class KnownListError(Exception):
    """The list cannot be read."""


@dataclass(frozen=True)
class Entry:
    reproducer: str
    """Relative to the list's own folder."""
    wrong: frozenset[int]
    right: frozenset[int] = frozenset()
    """The releases that get the reproducer right. On these, the finding would be a regression."""


@dataclass
class KnownList:
    path: Path
    entries: dict[str, Entry] = field(default_factory=dict)

    def reproducer(self, entry: Entry) -> Path:
        """A list from pylower 0.1 may point into a checkout, at a file that is now shipped."""
        path = self.path.parent / entry.reproducer
        shipped = CORPUS / path.name
        return shipped if shipped.exists() and not path.exists() else path

    def save(self) -> None:
        write_file(self.path, self.text())

    def text(self) -> str:
        """One finding a line, so that a change to the list reads well as a diff."""
        rows = [
            f"  {json.dumps(key)}: "
            + json.dumps(
                {"wrong": sorted(e.wrong), "right": sorted(e.right), "reproducer": e.reproducer}
            )
            for key, e in sorted(self.entries.items())
        ]
        body = ",\n".join(rows)
        return f'{{"version": {FORMAT}, "findings": {{\n{body}\n}}}}\n'


def load_known(path: Path) -> KnownList:
    try:
        record = json.loads(path.read_bytes())
        if record["version"] != FORMAT:
            raise KnownListError(f"{path} has format {record['version']}, not {FORMAT}")
        entries = {
            key: Entry(
                str(e["reproducer"]), *(frozenset(map(int, e[k])) for k in ("wrong", "right"))
            )
            for key, e in record["findings"].items()
        }
    except FileNotFoundError:
        raise KnownListError(f"there is no list {path}; make one with --update") from None
    except json.JSONDecodeError as error:
        raise KnownListError(f"{path}:{error.lineno}:{error.colno}: {error.msg}") from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise KnownListError(f"{path} is not a list of known findings: {error!r}") from None
    return KnownList(path, entries)
