#!/usr/bin/env python3
"""Draws docs/dashboard.svg from the real dashboard, which it runs on the demo in a tmux of its own."""

import argparse
import html
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLUMNS = 140
CELL_WIDTH, CELL_HEIGHT, MARGIN = 7.8, 17, 14
PAPER, INK = "#14171c", "#dfe4ea"
PALETTE = {1: "#ff6b6b", 2: "#56c271", 5: "#cf95ff", 6: "#4cc3d4", 172: "#e9a23b"}
BARS = "▁▂▃▄▅▆▇█"

# The keys to press, the terminal's height, and text that shows that the screen is there.
SHOTS: list[tuple[list[str], int, str]] = [
    ([], 28, "example job"),
    (["3", "/", "cascade crash hidden", "Enter", "G", "Enter"], 29, "Evidence and events"),
]


@dataclass(frozen=True)
class Style:
    color: str = INK
    bold: bool = False
    dim: bool = False
    reverse: bool = False


def restyled(style: Style, parameters: str) -> Style:
    """Applies one SGR escape sequence."""
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            style = Style()
        elif code in (1, 2, 22):
            style = replace(style, bold=code == 1, dim=code == 2)
        elif code in (7, 27):
            style = replace(style, reverse=code == 7)
        elif code == 38:
            next(codes)
            style = replace(style, color=PALETTE[next(codes)])
        elif 30 <= code <= 39:
            style = replace(style, color=PALETTE.get(code - 30, INK))
    return style


def cells(capture: str) -> Iterator[list[tuple[str, Style]]]:
    """The characters of each line, with their styles."""
    style = Style()
    for line in capture.splitlines():
        row: list[tuple[str, Style]] = []
        for parameters, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                row.append((character, style))
            else:
                style = restyled(style, parameters)
        yield row


def rectangle(x: float, y: float, width: float, height: float, paint: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {paint}/>'


def shapes(text: str, style: Style, x: float, y: float) -> Iterator[str]:
    """A run of like cells. Lines and blocks are drawn, because fonts leave gaps between them."""
    width = len(text) * CELL_WIDTH
    paint = f'fill="{PAPER if style.reverse else style.color}"' + (' opacity=".55"' if style.dim else "")
    if style.reverse:
        yield rectangle(x, y, width + 0.5, CELL_HEIGHT, f'fill="{style.color}"')
    if text[0] == "─":
        yield rectangle(x, y + CELL_HEIGHT / 2, width, 1, paint)
    elif text[0] == "│":
        yield rectangle(x + CELL_WIDTH / 2 - 0.7, y, 1.4, CELL_HEIGHT, paint)
    elif text[0] == "▒":
        yield rectangle(x, y + 1, width, CELL_HEIGHT - 2, paint + ' fill-opacity=".55"')
    elif text[0] in BARS:
        height = CELL_HEIGHT * (BARS.index(text[0]) + 1) / len(BARS)
        yield rectangle(x, y + CELL_HEIGHT - height, width, height, paint)
    elif text.strip():
        weight = ' font-weight="bold"' if style.bold else ""
        words = html.escape(text, quote=False).replace(" ", "\u00a0")
        yield f'<text x="{x:.1f}" y="{y + 13:.0f}" textLength="{width:.1f}" {paint}{weight}>{words}</text>'


def picture(captures: list[str]) -> str:
    """The screens, one above the other."""
    width, top = COLUMNS * CELL_WIDTH + 2 * MARGIN, 0
    parts: list[str] = []
    for capture in captures:
        rows = list(cells(capture))
        height = len(rows) * CELL_HEIGHT + 2 * MARGIN
        parts.append(rectangle(0, top, width, height, f'rx="8" fill="{PAPER}"'))
        for number, row in enumerate(rows):
            x, y = float(MARGIN), top + MARGIN + number * CELL_HEIGHT
            for (_, style), run in groupby(row, lambda cell: (cell[0].isascii() or cell[0], cell[1])):
                text = "".join(character for character, _ in run)
                parts.extend(shapes(text, style, x, y))
                x += len(text) * CELL_WIDTH
        top += height + MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {top - MARGIN}" font-size="13"'
        ' font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace">\n'
        "<title>The firstfault dashboard: the families of the demo, and one job's cascade</title>\n"
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def shoot(binary: Path, keys: list[str], height: int, expected: str) -> str:
    """Starts the demo, presses the keys, and gives the screen with its escape sequences."""
    environment = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "TMUX")}
    with tempfile.TemporaryDirectory() as folder:

        def tmux(*arguments: str) -> str:
            command = ["tmux", "-u", "-f", os.devnull, "-S", f"{folder}/socket", *arguments]
            return subprocess.check_output(command, encoding="utf-8", env=environment)

        def wait_for(text: str) -> None:
            deadline = time.monotonic() + 60
            while text not in tmux("capture-pane", "-p"):
                if time.monotonic() > deadline:
                    sys.exit(f"error: the dashboard never showed {text!r}; update SHOTS in this script")
                time.sleep(0.2)

        tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(height), str(binary), "demo")
        try:
            wait_for("q quit")
            for key in keys:
                tmux("send-keys", key)
            wait_for(expected)
            return tmux("capture-pane", "-p", "-e", "-N")
        finally:
            tmux("kill-server")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Example: cargo build && scripts/dashboard_picture.py"
    )
    parser.add_argument("--binary", type=Path, default=ROOT / "target/debug/firstfault")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/dashboard.svg")
    arguments = parser.parse_args()
    if not arguments.binary.is_file():
        sys.exit(f"error: {arguments.binary} is missing; run `cargo build`, or give --binary")
    try:
        captures = [shoot(arguments.binary.resolve(), *shot) for shot in SHOTS]
    except FileNotFoundError:
        sys.exit("error: tmux is missing; install it")
    arguments.output.write_text(picture(captures), encoding="utf-8")


if __name__ == "__main__":
    main()
