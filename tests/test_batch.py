import csv
import gzip
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

COMMAND = Path(sys.executable).with_name("ctrlgen")
SNOW = "Heavy snow closed the main road to the coast on Sunday and stranded 300 drivers."
ACTORS = ["police", "farmers", "doctors", "students", "miners", "pilots"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def lines(*rows):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in rows).encode()


def toy_rows(count):
    return [
        {"id": at, "source": f"The {ACTORS[at % 6]} closed {at % 7 + 2} ports in Lima on Monday."}
        for at in range(count)
    ]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def batch(cli, toy_folder):
    return lambda *given, **more: cli(
        "batch", "--model", toy_folder, "--workers", 1, *given, **more
    )


@pytest.fixture
def rows_file(tmp_path):
    rows = toy_rows(6)
    rows[2]["note"] = 'two\n"lines"'
    (tmp_path / "in.jsonl").write_bytes(lines(*rows[:4], "{oops", *rows[4:]))
    return tmp_path / "in.jsonl"


def test_every_row_is_answered_in_order(cli):
    huge = 2**70 + 1
    rows = [{"id": huge, "source": SNOW, "keep": "Sunday", "drop": ["main"]}, "", "{oops", {}]
    rows += [{"source": SNOW, "max_words": "many"}, {"source": SNOW, "keep": None}]
    options = "--drop", "heavy", "--keep", "coast", "--workers", 1
    status, out, err = cli("batch", *options, stdin=lines(*rows))
    first, torn, empty, mistyped, last = map(json.loads, out.splitlines())
    assert status == 3 and "5 rows, 3 errors" in err
    text = first.pop("result")["outputs"][0]["text"]
    assert first == rows[0] and "Sunday" in text and not re.search("(?i)heavy|main", text)
    assert list(torn) == ["error"] and (torn["error"]["code"], torn["error"]["line"]) == (
        "bad_json",
        3,
    )
    assert (empty["error"]["code"], mistyped["error"]["code"]) == ("missing_source", "bad_control")
    assert "coast" in last["result"]["outputs"][0]["text"]


@pytest.mark.parametrize(
    ("task", "key"), [("select", "words"), ("paraphrase", "outputs"), ("explain", "unsupported")]
)
def test_each_task(cli, task, key):
    row = {"body": SNOW, "title": "Snow closes airport", "keep": "not there"}
    fields = ["--source-field", "body", "--text-field", "title", "--no-row-controls"]
    status, out, _ = cli("batch", "--task", task, "--workers", 1, *fields, stdin=lines(row))
    assert status == 0 and json.loads(out)["result"][key]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**80), 2**80) | st.text(max_size=12),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)
ROWS = st.fixed_dictionaries({}, optional=dict.fromkeys(["source", "keep", "n", "x"], JSON))


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(ROWS | st.sampled_from(["", " ", "{", "7", "null", *toy_rows(2)]), max_size=8))
def test_any_rows_give_one_row_each_and_pass_through(batch, rows):
    rows = [{**row, "n": 2} if isinstance(row, dict) and "n" in row else row for row in rows]
    filled = [row for row in rows if not isinstance(row, str) or row.strip()]
    answers = [json.loads(line) for line in batch(stdin=lines(*rows))[1].split("\n")[:-1]]
    assert len(answers) == len(filled)
    for row, answer in zip(filled, answers, strict=True):
        assert answer.pop("result", None) or answer.pop("error")["code"] != "internal"
        assert answer == (row if isinstance(row, dict) else {})


def test_nothing_is_overwritten_unasked(batch, tmp_path):
    rows, out = tmp_path / "rows.jsonl", tmp_path / "out.jsonl"
    rows.write_bytes(content := lines({"source": SNOW, "result": 1}))
    (tmp_path / "link").symlink_to(rows)
    out.write_text("precious")
    assert batch(rows, "-o", tmp_path / "link", "--overwrite")[0] == 2
    assert batch(rows, "-o", out)[0] == batch(rows, "-o", out, "--resume")[0] == 2
    assert "--result-field" in batch(rows, "-o", out, "--overwrite")[2]
    assert (rows.read_bytes(), out.read_text()) == (content, "precious")
    assert batch(rows, "-o", out, "--overwrite", "--result-field", "headline")[0] == 0
    assert json.loads(out.read_text())["result"] == 1


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_a_resume_from_any_byte_gives_the_same_file(batch, rows_file, tmp_path, name):
    out = tmp_path / name
    job = rows_file, "-o", out, "--select", "sample", "--batch-size", 1, "--resume"
    assert batch(*job)[0] == 3
    whole = out.read_bytes()
    breaks = [match.end() for match in re.finditer(b"\n", whole)]
    for size in [0, 2, *breaks, *(end - 1 for end in breaks[::2]), len(whole) // 2]:
        out.write_bytes(whole[:size])
        assert batch(*job)[0] == 3 and out.read_bytes() == whole


def test_a_pipe_resumes_from_a_header_alone(batch, tmp_path):
    out, rows = tmp_path / "out.csv", lines(*toy_rows(2))
    batch("-o", out, stdin=rows)
    whole = out.read_bytes()
    out.write_bytes(whole[: whole.index(b"\n") + 5])
    assert batch("-o", out, "--resume", stdin=rows)[0] == 0 and out.read_bytes() == whole


def test_a_resume_refuses_other_input_or_settings(batch, rows_file, tmp_path):
    out, rows = tmp_path / "out.jsonl", rows_file.read_bytes()
    batch(rows_file, "-o", out)
    out.write_bytes(torn := out.read_bytes()[:400])
    assert "another beam" in batch(rows_file, "-o", out, "--resume", "--beam", 2)[2]
    rows_file.write_bytes(rows.replace(b"pilots", b"miners"))
    assert "another input" in batch(rows_file, "-o", out, "--resume")[2]
    assert "Row 2 of" in batch("-o", out, "--resume", stdin=rows.replace(b"farmers", b"miners"))[2]
    assert out.read_bytes() == torn
    assert (
        batch("-o", out, "--resume", stdin=rows)[0] == 3 and len(out.read_bytes().splitlines()) == 7
    )


def test_max_errors_stops_after_the_row_that_is_one_too_many(batch, rows_file):
    status, out, err = batch(rows_file, "--max-errors", 0)
    assert (status, len(out.splitlines())) == (1, 5) and "line 5" in err
    assert batch(rows_file, "--max-errors", 1)[0] == 3


def test_a_fault_in_one_row_costs_only_that_row(batch, rows_file, monkeypatch):
    from ctrlgen import generator

    make = generator.make_brief
    monkeypatch.setattr(
        generator, "make_brief", lambda r, *rest: 1 / 0 if "doctors" in r.source else make(r, *rest)
    )
    codes = [
        json.loads(line).get("error", {}).get("code") for line in batch(rows_file)[1].splitlines()
    ]
    assert codes == [None, None, "internal", None, "bad_json", None, None]


def test_a_huge_line_is_one_error_row(batch):
    first, last = toy_rows(2)
    out = batch(stdin=gzip.compress(lines(first, {"source": "word " * 10**7}, last), 1))[1]
    _, huge, after = map(json.loads, out.splitlines())
    assert (huge["error"]["code"], huge["error"]["line"]) == ("too_large", 2) and after["result"]


def test_a_spreadsheet_goes_in_and_comes_out_as_text(batch, tmp_path):
    source = toy_rows(1)[0]["source"]
    table = (
        f"ID;Source;Keep;Max Words;Note\r\n007;{source};Lima, Monday;;=1+1\r\n-5;{source};;3;@é\r\n"
    )
    (tmp_path / "in.csv").write_bytes(f"Stories, week 3\r\n\r\n{table}".encode("cp1252"))
    assert batch(tmp_path / "in.csv", "-o", tmp_path / "out.csv")[0] == 0
    first, second = read_csv(tmp_path / "out.csv")
    assert [(row["ID"], row["Note"]) for row in (first, second)] == [
        ("007", "'=1+1"),
        ("-5", "'@é"),
    ]
    assert "Lima on Monday" in first["result"] and len(second["result"].split()) == 3


def test_keys_that_the_first_row_lacks_are_kept_in_a_spreadsheet(batch, rows_file, tmp_path):
    batch(rows_file, "-o", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert json.loads(rows[2]["result_other_fields"]) == {"note": 'two\n"lines"'}
    assert rows[4]["error"].startswith("bad_json, line 5")


def test_a_bad_first_row_or_nan_does_not_spoil_a_spreadsheet(batch, tmp_path):
    row = toy_rows(1)[0] | {"price": float("nan"), "N°": 70}
    batch("-o", tmp_path / "out.csv", stdin=lines("{oops", row))
    _, second = read_csv(tmp_path / "out.csv")
    assert (second["id"], second["price"], second["N°"]) == ("0", "", "70") and second["result"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_named(batch, rows_file):
    status, _, err = batch(rows_file, "-o", "/dev/full")
    assert status == 1 and "No space left" in err


@pytest.mark.parametrize("task", ["generate", "paraphrase"])
def test_sampled_texts_do_not_depend_on_the_batch(cli, task):
    sources = [
        SNOW,
        "A storm sank two ferries off Crete on Monday, the coast guard said.",
        SNOW[6:],
    ]
    rows = lines(*({"source": source, "n": 2, "select": "sample"} for source in sources * 2))

    def texts(*options):
        out = cli("batch", "--task", task, "--workers", 1, *options, stdin=rows)[1]
        return [[o["text"] for o in json.loads(r)["result"]["outputs"]] for r in out.splitlines()]

    together = texts()
    assert together == texts("--batch-size", 1) and together[:3] == together[3:]


def test_a_row_is_answered_before_the_next_arrives_and_a_closed_pipe_is_quiet(toy_folder):
    with subprocess.Popen(
        [COMMAND, "batch", "--model", toy_folder, "--workers", "2"], **PIPES
    ) as job:
        for row in toy_rows(3):
            job.stdin.write(lines(row))
            job.stdin.flush()
            assert json.loads(job.stdout.readline())["id"] == row["id"]
        job.stdout.close()
        job.stdin.write(lines(row))
        job.stdin.flush()
        assert (job.wait(60), job.stderr.read()) == (0, b"")


def test_a_killed_job_leaves_no_worker_and_resumes(toy_folder, tmp_path):
    rows, out = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    rows.write_bytes(lines(*toy_rows(600)))
    command = [
        COMMAND,
        "batch",
        rows,
        "-o",
        out,
        "--model",
        toy_folder,
        "--resume",
        "--workers",
        "2",
    ]
    job = psutil.Popen([*command, "--batch-size", "2"])
    while job.poll() is None and (not out.exists() or out.stat().st_size < 2000):
        time.sleep(0.01)
    workers = job.children()
    job.send_signal(signal.SIGKILL)
    assert job.wait() == -signal.SIGKILL and len(workers) == 2
    subprocess.run(command, check=True)
    assert [json.loads(line)["id"] for line in out.read_text().splitlines()] == list(range(600))
    assert all(not w.is_running() or w.status() == psutil.STATUS_ZOMBIE for w in workers)


def test_ray_gives_what_one_process_does(batch, toy_folder, tmp_path):
    pytest.importorskip("ray.data")
    (tmp_path / "in" / "more").mkdir(parents=True)
    (tmp_path / "in" / "a.jsonl").write_bytes(lines(*toy_rows(30), "{oops", {"id": 2**70}))
    (tmp_path / "in" / "more" / "b.csv").write_text(f"source\n{toy_rows(1)[0]['source']}\n")
    assert batch(tmp_path / "in", "-o", tmp_path / "alone", "--batch-size", 1)[0] == 3
    options = ["--model", toy_folder, "--ray", "--workers", "2", "--batch-size", "1"]
    done = subprocess.run([COMMAND, "batch", tmp_path / "in", "-o", tmp_path / "ray", *options])
    assert done.returncode == 3
    for name in ("a.jsonl", "more/b.csv.jsonl"):
        assert (tmp_path / "ray" / name).read_bytes() == (tmp_path / "alone" / name).read_bytes()
