import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from ctrlgen.cli.main import app

ROOT = Path(__file__).parents[1]
ARTICLE = ROOT / "examples/article.txt"
SNOW = "Heavy snow closed the main road to the coast on Sunday."
HOSTILE = (
    "The council [/bold] voted to ban <script>alert(1)</script> scooters \x1b]0;x\x07\x1b[31m."
)
COMMAND = Path(sys.executable).with_name("ctrlgen")


def test_the_readme_example_is_real(cli):
    status, out, err = cli("generate", ARTICLE, "--keep", "schools,closure")
    assert status == 0 and out.count("\n") == 1
    assert "school" in out and "closure" in out
    # The ending is a near tie, which processors round differently.
    assert f"\n{' '.join(out.split()[:5])}" in (ROOT / "README.md").read_text()
    assert "Read characters" in err and "The regional government" in err


def test_a_source_may_be_a_file_standard_input_or_literal(cli, tmp_path):
    source = "The café “Zoë” closed on Sunday after a fire, its owner said."
    expected = cli("generate", "-t", source, "--keep", "café")
    assert "afé" in expected[1]
    assert cli("generate", "-", "--keep", "café", stdin=source.encode()) == expected
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        (tmp_path / "a.txt").write_text(source, encoding)
        assert cli("generate", tmp_path / "a.txt", "--keep", "café") == expected


def test_json_holds_the_passage_that_was_read(cli):
    result = json.loads(cli("generate", ARTICLE, "--keep", "exams", "--json")[1])
    assert list(result["outputs"][0]) == ["text", "score", "selected"]
    assert ARTICLE.read_text()[slice(*result["read"][-1])].startswith("The education department")


def test_drops_add_up_from_options_and_files(cli, tmp_path):
    (tmp_path / "list.txt").write_text("heavy\r\n\r\ncoast\r\n")
    _, out, _ = cli("generate", "-t", SNOW, "--drop-file", tmp_path / "list.txt", "--drop", "main")
    assert out.strip() and not re.search("heavy|coast|main", out, re.IGNORECASE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["generate", "no such file"], "Cannot read no such file"),
        (["generate"], "Give a source"),
        (["generate", "-t", SNOW, "--keep", "snwo"], "Nearest: snow"),
        (["generate", "-t", SNOW, "--beam", "0"], "beam"),
        (["generate", "-t", SNOW, "--model", "nothing"], "No model"),
        (["generate", "-t", SNOW, "--device", "abacus"], "not available"),
        (["generate", "-t", '{"name": "Ada"}', "--model", "gigaword"], "reads text"),
        (["generate", "-t", '{"name": "Ada",}'], "not valid JSON"),
        (["generate", "-t", "a " * 500_001], "limit"),
        (["generate", ROOT / "pretrained/gigaword/weights.safetensors"], "not plain text"),
        (["select", "-t", SNOW, "--html", ARTICLE], "not a ctrlgen page"),
        (["pick", "-t", SNOW], "needs a terminal"),
        (["train", ARTICLE], "article.txt"),
    ],
)
def test_bad_input_is_status_2_with_a_message(cli, arguments, message):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "") and message in err and "Traceback" not in err


def test_select_and_explain_read_without_colour(cli, tmp_path):
    assert re.search(r"snow\(\d\d%\)", cli("select", "-t", SNOW)[1])
    (tmp_path / "h.txt").write_text("Snow closes airport")
    out = cli("explain", "-t", SNOW, "--text", tmp_path / "h.txt")[1]
    assert "Heavy [snow]1 [closed]2" in out and "[Snow]1 [closes]2 [airport]?" in out


@pytest.mark.parametrize("command", ["select", "generate", "explain"])
def test_a_users_text_stays_text(cli, tmp_path, command):
    (tmp_path / "h.txt").write_text(HOSTILE)
    more = ["--text", tmp_path / "h.txt"] if command == "explain" else []
    status, out, err = cli(command, "-t", HOSTILE, "--html", tmp_path / "page.html", *more)
    page = (tmp_path / "page.html").read_text()
    assert status == 0 and "\x1b" not in out + err + page
    assert "<script" not in page and "&lt;script&gt;" in page and "<mark" in page
    assert command == "generate" or "[/bold]" in out


def test_help_imports_no_model():
    script = "import sys, ctrlgen.cli.main; sys.exit(bool({'torch', 'spacy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_model_and_search_import_without_spacy():
    script = "import sys, ctrlgen.decoding.search; sys.exit('spacy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def readme_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


@pytest.mark.parametrize("command", readme_commands(), ids=" ".join)
def test_the_readmes_commands_run(cli, tmp_path, monkeypatch, command):
    for folder in ("examples", "recipes"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    if command[0] == "make":
        steps = subprocess.check_output(
            [*command, "--dry-run", "--always-make"], cwd=ROOT, text=True
        )
        assert "pip install" in steps and re.search("ctrlgen generate|pytest", steps)
    elif command[1] == "pick":  # tests/test_pick.py drives its screen
        assert "terminal" in cli(*command[1:])[2]
    else:
        shortened = ["train.steps=2", "train.batch_size=2"] if command[1] == "train" else []
        status, out, _ = cli(*command[1:], *shortened)
        assert status == 0 and (out or len(list(tmp_path.iterdir())) > 2)


def every_command(group=None, path=()):
    group = group or typer.main.get_command(app)
    below = getattr(group, "commands", {}).items()
    return [path, *(found for name, one in below for found in every_command(one, (*path, name)))]


@pytest.mark.parametrize("path", every_command(), ids=" ".join)
def test_every_help_has_an_example(cli, path):
    assert f"Example: {' '.join(['ctrlgen', *path])}" in " ".join(cli(*path, "--help")[1].split())


def test_the_shell_completes_an_option():
    asked = {
        "_CTRLGEN_COMPLETE": "complete_bash",
        "COMP_WORDS": "ctrlgen batch --resum",
        "COMP_CWORD": "2",
    }
    assert subprocess.check_output([COMMAND], env=os.environ | asked).split() == [b"--resume"]


# A part may import only from those on later lines. sources and model do not know each other.
LAYERS = """cli
    batch training
    evaluation
    generator
    writing workers records
    checkpoints tensors
    decoding
    sources model
    columns
    request results files text
    errors ids"""


def test_imports_point_down():
    depth = {part: at for at, line in enumerate(LAYERS.splitlines()) for part in line.split()}
    for file in (ROOT / "ctrlgen").rglob("*.py"):
        own = file.relative_to(ROOT / "ctrlgen").parts[0].removesuffix(".py")
        for part in set(re.findall(r"from ctrlgen\.(\w+)", file.read_text())) - {own}:
            assert depth[part] > depth.get(own, -1), f"{file} imports {part}"
