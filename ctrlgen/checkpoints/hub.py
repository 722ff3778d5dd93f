"""Where checkpoints come from and go to: the package, a folder or the Hub. It needs no torch."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open

from ctrlgen.checkpoints.config import FILES, Config, damaged, read_config
from ctrlgen.errors import CtrlgenError, InputError


class BuiltIn(NamedTuple):
    description: str
    repository: str | None  # `org/repo[@revision]`, or None for the folder in the package


BUILT_IN = {
    "gigaword": BuiltIn("a headline from an article", None),
    "wikibio": BuiltIn("a biography's first sentence from a table", None),
}
_HUB_ID = re.compile(r"(\w[\w.-]*)/\w[\w.-]*(@\S+)?", re.ASCII)


def locate(name: str) -> Path:
    """The folder of a built-in name, a path or a Hub id. A cached copy needs no network."""
    source = _resolve(name)
    if isinstance(source, Path):
        return source
    return _cached(source) or _download(source, again=False)


def fingerprint(name: str) -> str:
    """Changes whenever the checkpoint's weights or settings do."""
    folder = locate(name)
    check(folder)
    files = (folder / file for file in ("config.json", "weights.safetensors"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def pull(name: str) -> Path:
    """As `locate`, but a Hub checkpoint is downloaded afresh, which updates and repairs it."""
    source = _resolve(name)
    if isinstance(source, str):
        return _download(source, again=True)
    check(source)
    return source


def push(name: str, repository: str, public: bool = False) -> str:
    """Upload a folder or a built-in checkpoint in one commit, and return the repository's URL."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

    if name not in BUILT_IN and not Path(name).is_dir():
        raise InputError("bad_model", f"No folder {name!r}. Give the checkpoint folder to push.")
    if "@" in repository or not _HUB_ID.fullmatch(repository):
        raise InputError("bad_model", f"{repository!r} is not a repository id. Give ORG/REPO.")
    folder = locate(name)
    backbone = check(folder).backbone
    if backbone is not None and Path(backbone).is_absolute():
        raise InputError(
            "bad_model",
            f"{folder} needs the local folder {backbone}, which nobody who pulls it will have. "
            "Train it with model.weights=all, so that it holds every weight.",
        )
    files = [file for file in FILES if (folder / file).is_file()]
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        CommitOperationAdd(file, folder / file) for file in files
    ]
    denied = (
        f"Not allowed to write to {repository}. Check the id, and set HF_TOKEN to a token with "
        "write access to it (huggingface.co/settings/tokens)."
    )
    with _explained(f"push to {repository}", denied):
        api = HfApi()
        url = api.create_repo(repository, private=not public, exist_ok=True)
        remote = api.model_info(repository)
        if not remote.private and not public:
            raise InputError(
                "bad_model",
                f"{repository} is public, and a checkpoint holds words from its training data. "
                "Add --public to publish it, or push to another repository.",
            )
        there = {file.rfilename for file in remote.siblings or []}
        if "spiece.model" in there.difference(files):
            operations.append(CommitOperationDelete("spiece.model"))
        api.create_commit(repository, operations, commit_message="Upload a ctrlgen checkpoint")
    return str(url)


def check(folder: Path) -> Config:
    """The config of a checkpoint that has all its files. The weights are not loaded."""
    config = read_config(folder)
    if missing := _missing(folder, config):
        raise damaged(folder, missing[0])
    try:
        safe_open(folder / "weights.safetensors", "numpy")
    except SafetensorError as error:
        raise damaged(folder, "weights.safetensors") from error
    return config


def _missing(folder: Path, config: Config) -> list[str]:
    optional = ["README.md"] if config.backbone is None else ["README.md", "spiece.model"]
    return [file for file in FILES if file not in optional and not (folder / file).is_file()]


def _resolve(name: str) -> Path | str:
    """A local folder, or a Hub id."""
    if name in BUILT_IN:
        # A wheel carries the checkpoints inside the package; a clone has them beside it.
        package = Path(__file__).parents[1]
        root = package if (package / "pretrained").is_dir() else package.parent
        return BUILT_IN[name].repository or root / "pretrained" / name
    if name and Path(name).is_dir():
        return Path(name)
    if not (match := _HUB_ID.fullmatch(name)):
        raise InputError(
            "bad_model",
            f"No model {name!r}. Give a built-in name ({', '.join(BUILT_IN)}), "
            "a checkpoint folder or a Hub id (org/repo).",
        )
    owner, revision = match.groups()
    # A mistyped path must not reach the network, nor load a stranger's model of that name.
    if revision is None and Path(owner).is_dir():
        raise InputError(
            "bad_model",
            f"No checkpoint folder {name!r}. Check the path, or write {name}@main for the Hub.",
        )
    return name


def _cached(hub_id: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    repository, _, revision = hub_id.partition("@")
    with suppress(ValueError):  # a malformed id, which the download explains
        path = try_to_load_from_cache(repository, "config.json", revision=revision or None)
        if isinstance(path, str):
            folder = Path(path).parent
            # An interrupted download leaves only some of the files.
            return None if _missing(folder, read_config(folder)) else folder
    return None


def _download(hub_id: str, again: bool) -> Path:
    from huggingface_hub import HfApi

    repository, _, revision = hub_id.partition("@")
    denied = (
        f"No model {repository!r} on the Hub or in a folder here. Check the id; "
        "if the repository is private, set HF_TOKEN to a token that can read it."
    )
    with _explained(f"download {hub_id}", denied):
        api = HfApi()
        # Asked first because the download hides a failure behind whatever is in the cache.
        api.model_info(repository, revision=revision or None)
        snapshot = api.snapshot_download(
            repository, revision=revision or None, allow_patterns=list(FILES), force_download=again
        )
    check(Path(snapshot))
    return Path(snapshot)


@contextmanager
def _explained(action: str, denied: str) -> Iterator[None]:
    """Turns the client's failures into ours."""
    from huggingface_hub import errors

    try:
        yield
    except CtrlgenError:
        raise
    except errors.RevisionNotFoundError as error:
        message = f"Could not {action}: no such revision. Give a branch, a tag or a commit."
        raise InputError("bad_model", message) from error
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status in (401, 403, 404):
            raise InputError("bad_model", denied) from error
        reason = error.server_message or "Try again later."
        message = f"Could not {action}: the Hub answered {status}. {reason}"
        raise CtrlgenError("hub_failed", message) from error
    except Exception as error:  # the client raises its HTTP library's errors as well as its own
        if isinstance(error, OSError) and error.filename:
            raise  # the disk's fault, not the network's
        # A malformed id, or a card whose metadata the Hub rejects.
        if isinstance(error, errors.HFValidationError) or isinstance(
            error.__cause__, errors.BadRequestError
        ):
            raise InputError("bad_model", f"Could not {action}: {error}") from error
        raise CtrlgenError(
            "no_network",
            f"Could not {action}: the Hub is out of reach. Check the network and that "
            f"HF_HUB_OFFLINE is unset. ({type(error).__name__})",
        ) from error
