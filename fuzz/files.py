"""Write a state file so that a kill, a full disk or a power cut leaves the old one or the new."""

from __future__ import annotations

import json
import os
from pathlib import Path


def replace_json(path: Path, content: object) -> None:
    new = path.with_name(f"{path.name}.new")
    try:
        with new.open("w", encoding="utf-8") as file:
            file.write(json.dumps(content, indent=1) + "\n")
            file.flush()
            os.fsync(file.fileno())
        new.replace(path)
    finally:
        new.unlink(missing_ok=True)
