"""Every code block of the docs runs, in its page's order and in one folder, and the links lead on.

Bash runs the shell blocks, and hands ``graphhc``, ``python`` and ``torchrun`` back to this process.
A file that a block reads is made up from its name, with the columns that the page's options name.
"""

import csv
import gzip
import json
import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager, nullcontext, redirect_stdout
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import pytest

from graphhc import cli, data

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "datasets/README.md"])
EXAMPLES = ROOT / "docs/examples.md"  # it brings its own data, and trains in full
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

NOT_RUN = {
    "-m venv": "installs",
    "pip install": "installs",
    "pytest": "is running",
    "--nnodes": "needs a second machine",
    "device=cuda": "needs a GPU",
}
"""A command with one of these in it is left out. So is a peer that is not installed."""

PLACEHOLDERS = {".venv/bin/": "", "ARGUMENTS": "train.txt"}
PROGRAMS = ("cat", "head", "ls", "mkdir")  # a block finds no others
TOPICS = {
    ("Fish", "Cod"): "cod fillet salted",
    ("Fish", "Eel"): "eel smoked river",
    ("Men", "Hats"): "cap brim felt",
    ("Men", "Shoes"): "boots laces sole",
    ("Pet", "Cat"): "kitten purr tabby",
    ("Pet", "Dog"): "puppy bark leash",
}
ROWS = [*TOPICS.items()] * 2
HAND_BACK = """
hand_back() {
    local call="$CALLS/$BASHPID"
    printf '%s\\0' "$PWD" "$@" > "$call.words"
    cat > "$call.in"
    echo "$call" >&"$LINE"
    read -r <&"$LINE"
    cat "$call.out"
}
for name in graphhc python python3 torchrun; do eval "$name() { hand_back $name \\"\\$@\\"; }"; done
"""


def blocks(page):
    text = page.read_text("utf-8")
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)
    assert 2 * len(found) == text.count("```"), "an indented block would not be run"
    return found


def runnable(code):
    code = code.replace("\\\n", "")
    for placeholder, value in PLACEHOLDERS.items():
        code = code.replace(placeholder, value)
    return re.sub(rf"(^|(?<=&&))[^&#\n]*({'|'.join(NOT_RUN)})[^&\n]*", " true ", code, flags=re.M)


def make_up(path, code=""):
    """Write ``ROWS`` in the format of a file's ending."""
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = [("text", "text"), ("path", "labels"), *re.findall(r"--(\w+)-column (\S+)", code)]
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt") as file:
        if ".csv" in path.suffixes:
            print(*dict.fromkeys(name for _, name in columns), sep=",", file=file)
        for number, (steps, text) in enumerate(ROWS):
            if ".csv" in path.suffixes:
                cells = {"text": text, "path": " > ".join(steps), "id": number}
                row = {x: cells.get(kind, steps[i % 2]) for i, (kind, x) in enumerate(columns)}
                print(*row.values(), sep=",", file=file)
            elif ".jsonl" in path.suffixes:
                print(json.dumps({"text": text, "labels": [steps]}), file=file)
            else:
                print(steps[0], text, sep="\t", file=file)


def make_up_inputs(code, transformer):
    files = re.findall(r"(?<!\S)[\w/.-]+\.(?:csv|jsonl|txt)(?:\.gz)?(?!\S)", code)
    for name in {*files} - {*re.findall(r"(?:--out|>) (\S+)", code)}:
        make_up(Path(name), code)
    for folder in re.findall(r"suite/[\w-]+", code.replace("suite/*", "suite/any")):
        for split in ("train", "valid", "test"):
            make_up(Path(folder, f"{split}.jsonl.gz"))
    for folder in {*re.findall(r"transformer=(\./\S+)", code)}:
        shutil.copytree(transformer, folder)


@contextmanager
def small(transformer):
    """Train for one epoch, on made-up data sets, with a tiny transformer in place of the hub's."""
    from graphhc.estimators.neural.pretrained import Pretrained
    from graphhc.text.vectors import WordVectors
    from graphhc.training.loop import Schedule

    def load_dataset(name, data_dir=None, max_words=None):
        make_up(file := Path(f"{name}-{os.getpid()}.jsonl"))
        files = data.load_files(file, file, file, max_words=max_words)
        return replace(files, name=name, task=data.DATASETS[name].task)

    def open_transformer(name, usual=Pretrained.open):
        return usual(name if os.path.isdir(name) else transformer)

    one = property(lambda _: 1, lambda *_: None)
    with (
        patch("graphhc.data.benchmarks.load_dataset", load_dataset),
        patch.object(Pretrained, "open", open_transformer),
        patch.object(WordVectors, "pretrained", cache(WordVectors.pretrained)),
        patch.object(Schedule, "epochs", one, create=True),
    ):
        yield


def run_benchmark(name, arguments):
    """Run it at a tiny size, with a thread in place of each process that it would start."""
    from benchmarks import scale, systems, timing

    tiny = {key: replace(shape, documents=20, labels=10) for key, shape in scale.SHAPES.items()}
    installed = {
        key: system
        for key, system in systems.SYSTEMS.items()
        if all(find_spec(x.partition(".")[0]) for x in system.imports)
    }
    with (
        patch.multiple(scale, SHAPES=tiny, _OTHER_TEXTS=10),
        patch.object(timing, "SHAPES", {"tiny": tiny["base"]}),
        patch.dict(systems.SYSTEMS, installed, clear=True),
        patch("benchmarks.measure.ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1)),
        patch.dict(os.environ),
        patch("os.dup2"),  # such a process silences itself
    ):
        return import_module(name).main(arguments)


def torchrun(arguments, transformer):
    """Start two processes on loopback. Each runs this file, which runs ``run.py`` small."""
    script = arguments.index("run.py")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    command = [sys.executable, "-m", "torch.distributed.run", *arguments[:script], *address]
    command += ["--nproc-per-node=2", __file__, transformer, *arguments[script:]]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, env=environment, timeout=300).returncode


def run_command(words, transformer):
    """Return the exit status of a command that bash has handed back."""
    match words:
        case ["graphhc", *arguments]:
            return cli.main(arguments)
        case ["torchrun", *arguments]:
            return torchrun(arguments, transformer)
        case [_, "run.py", *arguments]:
            with patch("sys.argv", ["run.py", *arguments]), pytest.raises(SystemExit) as end:
                runpy.run_path(str(ROOT / "run.py"), run_name="__main__")
            return end.value.code
        case [_, "-m", name, *arguments] if name.startswith("benchmarks."):
            return run_benchmark(name, arguments)
        case [_, "-c", code]:
            return exec(code, {})
    pytest.fail(f"this test cannot run {words}")


def run_shell(code, tools, transformer):
    ours, theirs = socket.socketpair()
    environment = {"PATH": str(tools), "CALLS": str(tools), "LINE": str(theirs.fileno())}
    command = [shutil.which("bash"), "-euo", "pipefail", "-c", HAND_BACK + code]
    streams = {"stdin": subprocess.DEVNULL, "pass_fds": [theirs.fileno()]}
    with subprocess.Popen(command, env=environment, **streams) as shell, ours, ours.makefile() as f:
        theirs.close()
        for call in map(str.strip, f):
            folder, *words, _ = Path(f"{call}.words").read_text("utf-8").split("\0")
            with (
                open(f"{call}.in", encoding="utf-8") as given,
                open(f"{call}.out", "w", encoding="utf-8") as printed,
                patch("sys.stdin", given),
                redirect_stdout(printed),
                chdir(folder),
            ):
                assert not run_command(words, transformer), words
            ours.sendall(b"\n")
    assert shell.returncode == 0, code


@pytest.fixture
def tools(tmp_path_factory, monkeypatch):
    """Work offline in a new folder, and return another that holds ``PROGRAMS``."""
    monkeypatch.chdir(tmp_path_factory.mktemp("page"))
    monkeypatch.setenv("GRAPHHC_DATA", str(Path("data").resolve()))
    folder = tmp_path_factory.mktemp("tools")
    for name in PROGRAMS:
        (folder / name).symlink_to(shutil.which(name))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GRAPHHC_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder


@each_page
def test_the_code_runs_and_prints_what_it_says(page, tools, tiny_transformer, capsys):
    shell = "".join(runnable(code) for language, code in blocks(page) if language == "bash")
    make_up_inputs(shell, tiny_transformer)
    namespace = {}
    for language, code in blocks(page):
        if language == "bash":
            with nullcontext() if page == EXAMPLES else small(tiny_transformer):
                run_shell(runnable(code), tools, tiny_transformer)
        elif language == "python":
            exec(compile(code, str(page), "exec"), namespace)
            printed = capsys.readouterr().out.splitlines()
            assert set(re.findall(r"print\(.*\)  # (\[\[.*)", code)) <= set(printed)
        elif language != "text":
            file = Path(f"block.{language}")
            file.write_text(code, "utf-8")
            if language == "yaml":
                with small(tiny_transformer):
                    assert cli.main(["compare", "--config", str(file)]) == 0
            else:
                assert language in ("csv", "json")
                assert {bool(record.labels) for record in data.read_records(file)} == {True}
    if page == EXAMPLES:
        rows = csv.DictReader(Path("labelled.csv").read_text("utf-8").splitlines())
        found = {row["id"]: row["labels"] for row in rows}
        assert found == {"A1": "Drinks > Coffee", "A2": "Drinks > Tea"}
        assert namespace["search"].best_score_ > 0


@each_page
def test_the_links_lead_to_a_page_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = (page.parent / file if file else page).read_text("utf-8")
        titles = re.findall(r"^#+ (.*)", target.lower(), re.M)
        assert not heading or heading in [
            re.sub(r"[^\w-]", "", x.replace(" ", "-")) for x in titles
        ]


if __name__ == "__main__":
    with small(sys.argv[1]):
        sys.exit(run_command(["python", *sys.argv[2:]], sys.argv[1]))
