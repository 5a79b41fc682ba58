"""The benchmark's results, as a Markdown table and as an SVG chart."""

import math
import statistics
from dataclasses import dataclass, field
from html import escape

from variants import MODES


@dataclass(frozen=True)
class Row:
    case: str
    mode: str
    seconds: float
    compile_seconds: float
    workspace_bytes: int | None
    #: Hop's matrix-product operations a second, over the machine's peak.
    share_of_peak: float | None
    peer: str | None
    peer_seconds: float | None
    first_seconds: float = 0
    #: The time of each variant, Hop's too, by its name.
    times: dict[str, float] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        return self.peer_seconds and self.peer_seconds / self.seconds


def milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{float(f'{seconds * 1e3:.3g}'):g}"


def table(rows: list[Row]) -> str:
    lines = [
        "| workload | mode | Hop, ms | fastest peer | its ms | ratio | of FMA peak | compile, s | workspace, MB |",
        "|---|---|--:|---|--:|--:|--:|--:|--:|",
    ]
    for row in rows:
        cells = [
            row.case,
            row.mode,
            milliseconds(row.seconds),
            row.peer or "",
            milliseconds(row.peer_seconds),
            f"**{row.ratio:.2f}**" if row.ratio else "",
            f"{row.share_of_peak:.0%}" if row.share_of_peak else "",
            f"{row.compile_seconds:.2f}",
            "" if row.workspace_bytes is None else f"{row.workspace_bytes / 1e6:.1f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def model_table(rows: list[Row]) -> str:
    """For the suite `torch`, whose few peers each get a column."""
    peers = "eager", "unbind", "nn.LSTM"
    lines = [
        f"| model | Hop, ms | {' | '.join(f'{peer}, ms' for peer in peers)} | ratio | loop / scan | first call, s |",
        "|---|" + "--:|" * (len(peers) + 4),
    ]
    for row in rows:
        cells = [
            row.case,
            *(milliseconds(row.times.get(name)) for name in ("hop", *peers)),
            f"**{row.ratio:.2f}**" if row.ratio else "",
            f"{row.seconds / row.times['hop+scan']:.2f}" if "hop+scan" in row.times else "",
            f"{row.first_seconds:.1f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def headline(subject: str, rows: list[Row]) -> str:
    ratios = {row.case: row.ratio for row in rows if row.ratio}
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    return f"{subject}, the geometric mean of the ratios is {mean:.2f}, and the worst is {ratios[worst]:.2f} ({worst})."


def chart(rows: list[Row], title: str) -> str:
    """Bars of each ratio, on a logarithmic axis, starting from 1."""
    ratios = {(row.case, row.mode): row.ratio for row in rows if row.ratio}
    cases = list(dict.fromkeys(case for case, _ in ratios))
    lowest = math.floor(math.log2(min([1.0, *ratios.values()])))
    highest = math.ceil(math.log2(max([2.0, *ratios.values()])))
    left, right, top, band = 120, 670, 62, 36
    bottom = top + band * len(cases)
    colours = dict(zip(MODES, ("#4477aa", "#ee7733"), strict=True))

    def x_of(ratio: float) -> float:
        return left + (right - left) * (math.log2(ratio) - lowest) / (highest - lowest)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'

    def box(x: float, y: float, width: float, height: float, colour: str) -> str:
        return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'

    parts = [box(0, 0, 720, bottom + 28, "white"), text(left, 22, title)]
    for number, (mode, colour) in enumerate(colours.items()):
        parts += [box(left + 90 * number, 35, 12, 12, colour), text(left + 90 * number + 17, 45, mode)]
    for power in range(lowest, highest + 1):
        x = x_of(2.0**power)
        parts += [box(x, top, 1, bottom - top, "#ddd" if power else "#333")]
        parts += [text(x, bottom + 16, f"{2.0**power:g}x", "middle")]
    for number, case in enumerate(cases):
        parts.append(text(left - 8, top + band * number + 22, case, "end"))
    for (case, mode), ratio in ratios.items():
        y = top + band * cases.index(case) + 4 + 14 * MODES.index(mode)
        start, end = sorted((x_of(1), x_of(ratio)))
        parts += [box(start, y, end - start, 13, colours[mode]), text(end + 4, y + 11, f"{ratio:.1f}")]
    size = f'width="720" height="{bottom + 28}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
