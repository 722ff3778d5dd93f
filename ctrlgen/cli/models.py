import json
from typing import Annotated

from typer import Argument, Option, Typer

from ctrlgen.cli.options import AsJson
from ctrlgen.cli.terminal import note
from ctrlgen.text import printable

app = Typer(
    help="List, inspect, download and upload checkpoints.",
    epilog="Example: ctrlgen models info gigaword",
    no_args_is_help=True,
    rich_markup_mode=None,
)
Name = Annotated[
    str, Argument(metavar="NAME", help="A built-in name, a folder or ORG/REPO[@REVISION].")
]


@app.command("list", epilog="Example: ctrlgen models list --json")
def list_models(as_json: AsJson = False) -> None:
    """List the built-in checkpoints."""
    from ctrlgen.checkpoints.hub import BUILT_IN

    if as_json:
        print(json.dumps([{"name": name, **entry._asdict()} for name, entry in BUILT_IN.items()]))
        return
    for name, (description, repository) in BUILT_IN.items():
        print(f"{name:<10}{description:<44}{repository or 'comes with ctrlgen'}")


@app.command(epilog="Example: ctrlgen models info gigaword")
def info(name: Name, as_json: AsJson = False) -> None:
    """Show a checkpoint's folder, size, settings and card."""
    from ctrlgen.checkpoints import hub
    from ctrlgen.checkpoints.config import FILES

    folder = hub.locate(name)
    config = hub.check(folder)
    size = sum((folder / file).stat().st_size for file in FILES if (folder / file).is_file())
    readme = folder / "README.md"
    card = readme.read_text("utf-8", errors="replace") if readme.is_file() else None
    if as_json:
        settings = config.model_dump()
        print(json.dumps({"folder": str(folder), "bytes": size, "config": settings, "card": card}))
        return
    fields = {
        "folder": folder,
        "size": f"{size / 1e6:.1f} MB",
        "format": config.format_version,
        "backbone": config.backbone or "none: it holds every weight",
        "revision": config.revision,
        "prompt": repr(config.prompt),
    }
    for label, value in fields.items():
        if value is not None:
            print(printable(f"{label:<10}{value}"))
    if card:
        print(f"\n{printable(card).rstrip()}")


@app.command(epilog="Example: ctrlgen models pull gigaword")
def pull(name: Name) -> None:
    """Download or refresh a checkpoint and its backbone, so that it works offline."""
    from ctrlgen.checkpoints import hub
    from ctrlgen.checkpoints.config import read_config

    folder = hub.pull(name)
    config = read_config(folder)
    if config.backbone is not None:
        from ctrlgen.checkpoints.backbone import fetch_backbone

        fetch_backbone(config.backbone, config.revision)
    print(printable(str(folder)))


@app.command(epilog="Example: ctrlgen models push runs/mine ORG/REPO")
def push(
    folder: Annotated[str, Argument(metavar="FOLDER", help="A checkpoint or a built-in name.")],
    repository: Annotated[str, Argument(metavar="ORG/REPO", help="Created if it is missing.")],
    public: Annotated[
        bool,
        Option(
            "--public",
            help="Create a public repository, or push to one. A private one stays private. "
            "A checkpoint holds words from its training data.",
        ),
    ] = False,
) -> None:
    """Upload a checkpoint to the Hub, privately by default. It needs HF_TOKEN."""
    from ctrlgen.checkpoints import hub

    print(hub.push(folder, repository, public), flush=True)
    note(f"Use it with --model {repository}")
