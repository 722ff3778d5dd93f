"""Draws the README's picture from real `explain` output: python docs/make_picture.py"""

import io
from pathlib import Path

import regex
from rich.console import Console

import ctrlgen
from ctrlgen.cli.terminal import print_blocks
from ctrlgen.cli.views import explanation_blocks

ROOT = Path(__file__).parents[1]

source, text = ((ROOT / "examples" / name).read_text() for name in ("article.txt", "headline.txt"))
console = Console(
    file=io.StringIO(), record=True, width=84, color_system="truecolor", no_color=False
)
print_blocks(explanation_blocks(source, text, ctrlgen.load().explain(source, text)), console)
picture = console.export_svg(title="ctrlgen explain --source article.txt --text headline.txt")
# Rich links a web font, which a picture in a repository should not fetch.
(ROOT / "docs/explain.svg").write_text(regex.sub(r"@font-face \{[^}]*\}\s*", "", picture))
