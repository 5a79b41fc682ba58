"""Reads the tables of docs/pytorch-ops.md, so that what it lists is what is tested."""

import re
from pathlib import Path

_PAGE = Path(__file__).parents[3] / "docs" / "pytorch-ops.md"


def table(heading: str) -> list[list[list[str]]]:
    """For each row of the section's table, and each of its cells, the names in backticks."""
    section = _PAGE.read_text().split(f"\n## {heading}\n")[1].partition("\n## ")[0]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("|")]
    return [[re.findall("`(.+?)`", cell) for cell in row] for row in rows[2:]]


def names(heading: str) -> list[str]:
    return [name for _, listed in table(heading) for name in listed]
