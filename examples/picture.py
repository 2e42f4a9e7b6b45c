"""Draw a script as irdsl prints and highlights it. This makes the README's picture:

python examples/picture.py examples/mlp.tvms > docs/highlight.svg
"""

import sys
from pathlib import Path

from pygments import highlight
from pygments.formatters import SvgFormatter
from pygments.lexers import get_lexer_by_name

import irdsl

COLUMNS, FONT_SIZE, LINE_HEIGHT, MARGIN = 100, 14, 20, 20


def picture(path: str | Path) -> str:
    script = irdsl.load(path).script(width=COLUMNS)
    script = script[script.index("@") :].rstrip()  # without the header comment
    formatter = SvgFormatter(
        style="one-dark", nowrap=True, xoffset=MARGIN, yoffset=MARGIN + FONT_SIZE, ystep=LINE_HEIGHT
    )
    width = round(COLUMNS * FONT_SIZE * 0.61) + 2 * MARGIN
    height = len(script.splitlines()) * LINE_HEIGHT + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="monospace" font-size="{FONT_SIZE}">\n'
        f'<rect width="100%" height="100%" rx="8" fill="{formatter.style.background_color}"/>\n'
        f"{highlight(script, get_lexer_by_name('tvmscript'), formatter)}\n</svg>"
    )


if __name__ == "__main__":
    print(picture(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("mlp.tvms")))
