from pathlib import Path
from typing import Annotated

from typer import Option

from ctrlgen.cli import views
from ctrlgen.cli.options import AsJson, HtmlFile, ModelOptions, read_source, with_option_groups
from ctrlgen.cli.page import check_page, write_page
from ctrlgen.cli.terminal import print_blocks, print_json


@with_option_groups
def explain(
    *,
    source: Annotated[
        Path | None, Option(metavar="FILE", help="The source, or - for standard input.")
    ] = None,
    literal: Annotated[
        str | None, Option("-t", metavar="TEXT", help="The source itself, in place of a file.")
    ] = None,
    text: Annotated[Path, Option(metavar="FILE", help="The text, or - for standard input.")],
    model: ModelOptions,
    as_json: AsJson = False,
    html: HtmlFile = None,
) -> None:
    """Show which source words a text covers, and which of its words have no support."""
    from ctrlgen.files import read_text
    from ctrlgen.request import make_request

    read = read_source(source, literal, "--source FILE or -t TEXT")
    request = make_request(read, {"text": read_text(text)})
    check_page(html)
    result = model.answer("explain", request)
    blocks = views.explanation_blocks(request.source, request.text or "", result)
    if as_json:
        print_json(result)
    else:
        print_blocks(blocks)
    if html:
        write_page(html, "explain", blocks)
