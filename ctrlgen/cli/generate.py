"""The two commands that write texts."""

from typing import TYPE_CHECKING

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
from ctrlgen.cli.terminal import print_json, print_texts, report_notes

if TYPE_CHECKING:
    from ctrlgen.request import Task


@with_option_groups
def generate(
    *,
    source: SourceOptions,
    controls: ControlOptions,
    model: ModelOptions,
    as_json: AsJson = False,
    html: HtmlFile = None,
) -> None:
    """Write a headline or a sentence, or with -n several that say different things."""
    _write("generate", source, controls, model, as_json, html)


@with_option_groups
def paraphrase(
    *,
    source: SourceOptions,
    controls: ControlOptions,
    model: ModelOptions,
    as_json: AsJson = False,
    html: HtmlFile = None,
) -> None:
    """Write several wordings of one selection: five, or as many as -n says."""
    _write("paraphrase", source, controls, model, as_json, html)


def _write(
    task: "Task",
    source: SourceOptions,
    controls: ControlOptions,
    model: ModelOptions,
    as_json: bool,
    html: HtmlFile,
) -> None:
    from ctrlgen.request import make_request

    request = make_request(source.read(), controls.settings())
    check_page(html)
    result = model.answer(task, request)
    report_notes(result, request.source)
    if as_json:
        print_json(result)
    else:
        print_texts(result, one_selection=task == "paraphrase")
    if html:
        # Explained against what was read, so that a colour never lands on an unread repeat.
        read = views.blank_unread(request.source, result)
        texts = [output.text for output in result.outputs]
        explanations = model.generator.explain([read] * len(texts), texts)
        write_page(html, task, views.generation_blocks(request.source, result, explanations))
