from ctrlgen.cli import views
from ctrlgen.cli.options import (
    AsJson,
    ControlOptions,
    HtmlFile,
    ModelOptions,
    SourceOptions,
    with_option_groups,
)
from ctrlgen.cli.page import check_page, write_page
from ctrlgen.cli.terminal import print_blocks, print_json, report_notes


@with_option_groups
def select(
    *,
    source: SourceOptions,
    controls: ControlOptions,
    model: ModelOptions,
    as_json: AsJson = False,
    html: HtmlFile = None,
) -> None:
    """Show how likely each source word is to be said."""
    from ctrlgen.request import make_request

    request = make_request(source.read(), controls.settings())
    check_page(html)
    result = model.answer("select", request)
    report_notes(result, request.source, show_passage=False)
    blocks = views.selection_blocks(request.source, result)
    if as_json:
        print_json(result)
    else:
        print_blocks(blocks)
    if html:
        write_page(html, "select", blocks)
