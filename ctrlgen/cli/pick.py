import json
import os
import shlex
import sys

from ctrlgen.cli.options import ControlOptions, ModelOptions, SourceOptions, with_option_groups
from ctrlgen.cli.terminal import report_notes
from ctrlgen.errors import InputError
from ctrlgen.text import printable


@with_option_groups
def pick(*, source: SourceOptions, controls: ControlOptions, model: ModelOptions) -> None:
    """Toggle source words or fields between keep, drop and open, and watch the text follow."""
    from ctrlgen.request import make_request

    request = make_request(source.read(), controls.settings())
    if not sys.stderr.isatty():
        raise InputError("usage", "pick needs a terminal. In a script, use generate.")
    if not os.isatty(0):  # the source came down a pipe; keys come from the terminal
        os.dup2(os.open("/dev/tty", os.O_RDONLY), 0)
    from ctrlgen.cli.pick_screen import PickScreen
    from ctrlgen.cli.picking import Picking, command_line

    picking = Picking(model.generator, request)
    PickScreen(picking).run()
    final = picking.request()
    result = model.answer("generate", final)
    report_notes(result, request.source)
    piped = str(source.source) == "-"
    literal = request.source if isinstance(request.source, str) else json.dumps(request.source)
    origin = [str(source.source)] if source.source and not piped else ["-t", literal]
    if model.model:
        origin += ["--model", model.model]
    if model.device:
        origin += ["--device", model.device]
    if model.precision != ModelOptions.precision:
        origin += ["--precision", model.precision]
    print(printable(result.text))
    print(printable(shlex.join(["ctrlgen", "generate", *origin, *command_line(final)])))
