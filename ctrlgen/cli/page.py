"""Blocks as one self-contained HTML page, with no script and nothing to fetch."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from ctrlgen.cli.views import Block, Run
from ctrlgen.errors import InputError
from ctrlgen.text import printable

_OPENING = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="ctrlgen">
"""
_HEAD = """<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { max-width: 46rem; margin: 2rem auto; padding: 0 1rem; color: #111; background: #fff;
  font: 15px/1.8 ui-monospace, Menlo, Consolas, monospace; }
h2 { margin: 1.8rem 0 .3rem; font: 600 .8rem system-ui, sans-serif; letter-spacing: .06em;
  text-transform: uppercase; color: #555; }
p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
mark { border-radius: 3px; padding: 2px 0; }
.faint { color: #666; }
</style>
"""


def check_page(path: Path | None) -> None:
    """Only a page that ctrlgen wrote is replaced, so that a slip cannot cost the user a file."""
    if path and not path.parent.is_dir():
        raise InputError("bad_output", f"Cannot write {path}: there is no such folder.")
    if path and path.is_dir():
        raise InputError("bad_output", f"{path} is a folder. Name a file for --html.")
    if (
        path
        and path.is_file()
        and not _OPENING.encode().startswith(path.read_bytes()[: len(_OPENING)])
    ):
        raise InputError("output_exists", f"{path} exists and is not a ctrlgen page.")


def write_page(path: Path, title: str, blocks: Sequence[Block]) -> None:
    body = "".join(
        f"<h2>{escape(block.title)}</h2>\n<p>{''.join(map(_html, block.runs))}</p>\n"
        for block in blocks
    )
    path.write_bytes(f"{_OPENING}{_HEAD}<title>ctrlgen {title}</title>\n{body}</html>\n".encode())


def _html(run: Run) -> str:
    text = escape(printable(run.text))
    tip = f' title="{escape(printable(run.tip))}"' if run.tip else ""
    if run.background:
        return f'<mark style="background:{run.background};color:{run.ink}"{tip}>{text}</mark>'
    if run.faint:
        return f'<span class="faint">{text}</span>'
    return f"<span{tip}>{text}</span>" if tip else text
