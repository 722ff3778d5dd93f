"""Pushing and pulling with the real Hub client, against a stand-in on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hub_stand_in import READ_TOKEN, WRITE_TOKEN, Hub
from huggingface_hub import close_session, constants
from numpy import zeros
from safetensors.numpy import save
from typer.testing import CliRunner

from ctrlgen.checkpoints import hub
from ctrlgen.checkpoints.config import FILES, FORMAT_VERSION, Config, read_config
from ctrlgen.cli.models import app
from ctrlgen.errors import CtrlgenError, InputError

NAME = "acme/headlines"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    server = Hub()
    monkeypatch.chdir(tmp_path)
    for variable in list(os.environ):
        if variable.startswith(("HF_", "HUGGING")) or variable.lower().endswith("_proxy"):
            monkeypatch.delenv(variable)
    monkeypatch.setenv("HF_TOKEN", WRITE_TOKEN)
    # The client read its other variables when it was imported.
    for constant, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_TOKEN_PATH": str(tmp_path / "token"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(constants, constant, value)
    connect = socket.create_connection

    def connect_to_stand_in(address, *args, **kwargs):
        if address != server.server_address:
            pytest.fail(f"A connection to {address}, which is not the stand-in")
        return connect(address, *args, **kwargs)

    monkeypatch.setattr(socket, "create_connection", connect_to_stand_in)
    close_session()  # a session remembers its proxies
    yield server
    close_session()
    server.stop()


def checkpoint(name="mine", **settings):
    folder = Path(name)
    folder.mkdir()
    defaults = {"backbone": None, "prompt": "headline:", "best_factor": 1, "length_exponent": 1}
    config = Config(**defaults | settings)
    (folder / "config.json").write_text(config.model_dump_json())
    (folder / "weights.safetensors").write_bytes(save({"weight": zeros(1)}, {"name": name}))
    (folder / "domain.json").write_text("{}")
    (folder / "README.md").write_text("# A card\n")
    if config.backbone is None:
        (folder / "spiece.model").write_bytes(b"pieces")
    return name


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def remote(server):
    hub.push(checkpoint(), NAME)
    return server.repositories[NAME]


def test_only_a_checkpoints_own_files_travel(server):
    expected = contents(checkpoint())
    for stray in ["state.bin", "model.py", "recipe.yaml"]:
        Path("mine", stray).write_text("stray")
    assert run("push", "mine", NAME) == f"{server.url}/{NAME}\n"
    remote = server.repositories[NAME]
    assert set(remote.files) == {*FILES, ".gitattributes"}
    assert len(remote.commits) == 2  # the repository's creation, and the push
    remote.commit({"pytorch_model.bin": b"pickle", "model.py": b"code", "old/config.json": b"{}"})
    assert contents(run("pull", NAME).strip()) == expected


def test_publishing_takes_the_flag(server, remote):
    assert remote.private
    run("push", "mine", NAME, "--public")
    assert remote.private
    run("push", "mine", "acme/open", "--public")
    assert not server.repositories["acme/open"].private
    with pytest.raises(InputError, match="--public"):
        hub.push(checkpoint("secret"), "acme/open")
    assert len(server.repositories["acme/open"].commits) == 2


def test_a_stale_vocabulary_is_deleted(remote):
    checkpoint("adapters", backbone="acme/t5")
    for _ in range(2):  # the second time there is nothing to delete
        hub.push("adapters", NAME)
        assert "spiece.model" not in remote.files


def test_pull_fetches_the_backbone(monkeypatch):
    fetched = []
    backbone = SimpleNamespace(fetch_backbone=lambda *arguments: fetched.append(arguments))
    monkeypatch.setitem(sys.modules, "ctrlgen.checkpoints.backbone", backbone)
    assert run("pull", checkpoint(backbone="acme/t5", revision="v1")) == "mine\n"
    assert fetched == [("acme/t5", "v1")]


def test_revisions_and_refreshing(remote):
    first = remote.refs["v1"] = remote.refs["main"]
    hub.locate(NAME)
    hub.push(checkpoint("second", prompt="title:"), NAME)
    assert contents(hub.locate(NAME)) == contents("mine")
    assert contents(hub.pull(NAME)) == contents(hub.locate(NAME)) == contents("second")
    for revision in ["v1", first]:
        assert contents(hub.locate(f"{NAME}@{revision}")) == contents("mine")
    with pytest.raises(InputError, match="no such revision"):
        hub.locate(f"{NAME}@v2")


def test_a_pulled_checkpoint_needs_no_network(server, remote):
    folder = hub.pull(NAME)
    server.requests.clear()
    assert hub.locate(NAME) == folder
    assert not server.requests
    server.stop()
    with pytest.raises(CtrlgenError, match="Check the network"):
        hub.pull(NAME)
    assert contents(hub.locate(NAME)) == contents("mine")


def test_an_interrupted_download_is_finished(remote):
    (hub.locate(NAME) / "weights.safetensors").unlink()
    assert contents(hub.locate(NAME)) == contents("mine")


@pytest.mark.parametrize("filename", ["config.json", "weights.safetensors", "spiece.model"])
def test_pull_repairs_the_cache(remote, filename):
    (hub.locate(NAME) / filename).write_bytes(b"broken")
    assert contents(hub.pull(NAME)) == contents("mine")


def test_a_built_in_name_can_stand_for_a_repository(remote, monkeypatch):
    assert hub.locate("gigaword").parts[-2:] == ("pretrained", "gigaword")
    monkeypatch.setitem(hub.BUILT_IN, "gigaword", hub.BuiltIn("headlines", NAME))
    assert contents(hub.locate("gigaword")) == contents("mine")


def test_a_missing_or_private_repository(remote, monkeypatch):
    with pytest.raises(InputError, match="Check the id"):
        hub.locate("acme/nothing")
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(InputError, match="HF_TOKEN"):
        hub.locate(NAME)


@pytest.mark.parametrize("token", ["", READ_TOKEN])
@pytest.mark.parametrize("repository", [NAME, "acme/new"])
def test_push_needs_a_write_token(remote, monkeypatch, token, repository):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(InputError, match="HF_TOKEN to a token with write access"):
        hub.push("mine", repository)


def test_a_hub_that_is_down_is_not_the_users_fault(server, remote):
    server.outage = True
    with pytest.raises(CtrlgenError, match="Try again later") as outage:
        hub.locate(NAME)
    server.stop()
    with pytest.raises(CtrlgenError, match="Check the network") as download:
        hub.locate(NAME)
    with pytest.raises(CtrlgenError, match="Check the network") as upload:
        hub.push("mine", NAME)
    assert {caught.value.exit_status for caught in [outage, download, upload]} == {1}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"config.json": b'{"format_version": %d}' % (FORMAT_VERSION + 1)}, "Upgrade ctrlgen"),
        ({"config.json": b"{"}, "config.json is missing or damaged"),
        ({"weights.safetensors": b"pickle"}, "weights.safetensors is missing or damaged"),
        ({"spiece.model": None}, "spiece.model is missing or damaged"),
        (dict.fromkeys(FILES), "config.json is missing or damaged"),
    ],
)
def test_an_unusable_repository(remote, changes, message):
    remote.commit(changes)
    for fetch in [hub.locate, hub.pull]:
        with pytest.raises(InputError, match=message):
            fetch(NAME)


@pytest.mark.parametrize("name", ["gigawrod", "", "./x", "../x", "/x/y", "a/b/c", "a/b--c"])
def test_a_bad_name_stays_off_the_network(server, name):
    with pytest.raises(InputError, match="--" if "--" in name else "gigaword, wikibio"):
        hub.locate(name)
    assert not server.requests


def test_a_mistyped_folder_is_not_taken_for_a_hub_id(server, remote):
    Path("acme").mkdir()
    server.requests.clear()
    with pytest.raises(InputError, match=f"{NAME}@main"):
        hub.locate(NAME)
    assert not server.requests
    assert contents(hub.locate(f"{NAME}@main")) == contents("mine")


def test_push_checks_before_it_connects(server, tmp_path):
    Path(checkpoint("partial"), "domain.json").unlink()
    for folder, repository, message in [
        ("runs/absent", NAME, "No folder"),
        ("partial", NAME, "domain.json is missing"),
        (checkpoint("local", backbone=str(tmp_path)), NAME, "model.weights=all"),
        (checkpoint(), "headlines", "ORG/REPO"),
        ("mine", f"{NAME}@v1", "ORG/REPO"),
    ]:
        with pytest.raises(InputError, match=message):
            hub.push(folder, repository)
    assert not server.requests


def test_list():
    assert [line.split()[0] for line in run("list").splitlines()] == list(hub.BUILT_IN)
    assert [entry["name"] for entry in json.loads(run("list", "--json"))] == list(hub.BUILT_IN)


def test_info_shows_escape_codes_as_text():
    Path(checkpoint(), "README.md").write_text("\x1b[2Jcard")
    shown = run("info", "mine")
    assert "headline:" in shown and r"\x1b[2Jcard" in shown and "\x1b" not in shown
    described = json.loads(run("info", "mine", "--json"))
    assert Config(**described["config"]) == read_config(Path("mine"))
    assert described["bytes"] == sum(map(len, contents("mine").values()))


def test_the_environment_is_honoured_and_torch_is_not_needed(server, remote, tmp_path):
    def locate(**variables):
        script = (
            "import sys; sys.modules.update(torch=None, spacy=None);"
            f"from ctrlgen.checkpoints.hub import locate; print(locate({NAME!r}))"
        )
        variables |= {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "home")}
        environment = os.environ | variables | {"HF_HUB_DISABLE_TELEMETRY": "1"}
        command = [sys.executable, "-c", script]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    server.requests.clear()
    assert "HF_HUB_OFFLINE is unset" in locate(HF_HUB_OFFLINE="1").stderr
    assert not server.requests
    folder = Path(locate().stdout.strip())
    assert folder.is_relative_to(tmp_path / "home")
    assert contents(folder) == contents("mine")
