import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ctrlgen.cli.options import AsJson, ColumnOptions, ModelOptions, with_option_groups
from ctrlgen.cli.terminal import note, print_figures
from ctrlgen.errors import InputError

USUAL_SECTIONS = ("open", "prior", "posterior", "diversity", "controls")
SECTIONS = (*USUAL_SECTIONS, "entailment")


@with_option_groups
def evaluate(
    *,
    data: Annotated[Path, Argument(metavar="DATA", help="Sources and their reference texts.")],
    columns: ColumnOptions,
    only: Annotated[
        str | None, Option("--measures", metavar="NAMES", help=f"Some of {', '.join(SECTIONS)}.")
    ] = None,
    entailment: Annotated[
        bool, Option("--entailment", help="Also ask bart-large-mnli, a 1.6 GB download.")
    ] = False,
    rows: Annotated[int | None, Option(metavar="N", min=1, help="Take the first N rows.")] = None,
    sampled_rows: Annotated[
        int, Option(metavar="N", min=1, help="Rows for diversity, controls and entailment.")
    ] = 200,
    samples: Annotated[int, Option(metavar="N", min=1, max=1000, help="Masks for a row.")] = 50,
    unenforced: Annotated[
        bool, Option("--unenforced", help="Search as the paper does, with no rules.")
    ] = False,
    output_field: Annotated[
        str | None, Option(metavar="KEY", help="Score the texts in this key, with no model.")
    ] = None,
    beam: Annotated[int, Option(metavar="N", help="Beam width; 1 is greedy.")] = 4,
    seed: Annotated[int, Option(metavar="N", help="For the masks and controls drawn.")] = 0,
    model: ModelOptions,
    as_json: AsJson = False,
) -> None:
    """Score a checkpoint on a test set, with the paper's measures and the guarantees."""
    from ctrlgen.columns import Columns
    from ctrlgen.records.examples import read_examples
    from ctrlgen.request import make_request, split_items

    asked = [*(split_items(only) if only else USUAL_SECTIONS), *["entailment"] * entailment]
    if unknown := [name for name in asked if name not in SECTIONS]:
        raise InputError("usage", f"{unknown[0]!r} is not one of {', '.join(SECTIONS)}.")
    if "entailment" in asked and not find_spec("transformers"):
        raise InputError("usage", "Entailment needs ctrlgen's entailment extra. Install it.")
    where = Columns(**columns.settings())
    if output_field:
        where = Columns(source_field=output_field, text_field=where.text_field)
    examples = [
        (s, list(filter(None, texts))) for s, texts in read_examples(data, where) if any(texts)
    ]
    examples = examples[:rows]

    from ctrlgen.evaluation.report import Evaluation, text_figures
    from ctrlgen.evaluation.trials import Case

    if output_field:
        texts, references = zip(*examples, strict=True)
        figures = {output_field: text_figures(list(map(_best_text, texts)), references)}
    else:
        cases = [
            Case(make_request(source, {"beam": beam, "seed": seed}), own)
            for source, own in examples
        ]
        evaluation = Evaluation(model.generator, cases, not unenforced, sampled_rows, samples)
        figures = {}
        for name, section in evaluation.sections(asked):
            note(f"Measured {name}")
            figures[name] = section
    figures = {name: {key: round(v, 3) for key, v in own.items()} for name, own in figures.items()}
    if as_json:
        print(json.dumps(figures))
    else:
        print_figures(figures)


def _best_text(output: Any) -> str:
    """A text, or the result of a batch job."""
    try:
        return output if isinstance(output, str) else str(output["outputs"][0]["text"])
    except (LookupError, TypeError) as error:
        raise InputError("bad_data", "--output-field must hold texts, or batch results.") from error
