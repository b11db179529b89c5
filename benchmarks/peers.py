"""Run graphhc and its peers on folders of train, valid and test JSON Lines, and print Markdown.

Each fit has a fresh process. A peer is fitted on words and on words plus pairs, and the setting
that is better on the validation split is reported. Times include vectorising and tuning the
threshold, but not imports. Documents a second is the best of three passes after a warm-up (fewer,
once they have taken three seconds). One text is a median. Peak memory is the whole process's.
"""

import argparse
import json
import os
import sys
from importlib.util import find_spec
from itertools import product
from pathlib import Path

from joblib import cpu_count

from benchmarks.measure import Result, in_own_process, measure, split_file
from benchmarks.systems import SYSTEMS
from benchmarks.tables import report
from graphhc.errors import InputError


def main(arguments: list[str] | None = None) -> int:
    """Measure what the results file lacks, and print its tables. Return 1 if a system failed."""
    options = _parse(arguments)
    for library in ("OMP", "OPENBLAS", "MKL", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = str(options.threads)
    kept, shared = options.results, {"split": options.split, "threads": options.threads}
    results = json.loads(kept.read_text()) if kept and kept.exists() else []
    results = [result for result in results if "error" not in result]
    for folder, system in product(options.folders, options.systems):
        key = {"data": folder.name, "system": system, **shared}
        if options.again:
            results = [result for result in results if not _matches(result, key)]
        for seed in range(options.seeds):
            earlier = [result for result in results if _matches(result, key)]
            if any(result["seed"] == seed or "error" in result for result in earlier):
                continue
            print(f"{folder.name}: {system}, seed {seed}", file=sys.stderr)
            settings = [False, True] if SYSTEMS[system].is_peer else [False]
            settings = [earlier[0]["pairs"]] if earlier else settings
            results.append({**key, "seed": seed, **_best(folder, system, seed, settings, options)})
            if kept:
                kept.with_suffix(".partial").write_text(json.dumps(results, indent=1) + "\n")
                kept.with_suffix(".partial").replace(kept)
    names = [folder.name for folder in options.folders]
    shown = [r for name in names for r in results if _matches(r, {"data": name, **shared})]
    print(f"Scored on {options.split}. Threads: {options.threads}.\n\n{report(shown)}")
    return int(any("error" in result for result in shown))


def _best(
    folder: Path, system: str, seed: int, settings: list[bool], options: argparse.Namespace
) -> Result:
    """Return the figures of the setting that is best on validation data, or an ``error``."""
    if not all(find_spec(module.partition(".")[0]) for module in SYSTEMS[system].imports):
        return {"error": "not installed (pip install -r benchmarks/requirements.txt)"}
    best: Result = {"valid_micro_f1": -1}
    for pairs in settings:
        job = (folder, system, options.split, seed, options.threads, pairs, best["valid_micro_f1"])
        try:
            best = in_own_process(measure, *job) or best
        except Exception as error:  # one library's failure must not cost the others' results
            return {"error": " ".join(f"{type(error).__name__}: {error}".split())}
    return best


def _matches(result: Result, key: Result) -> bool:
    return key.items() <= result.items()


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=lambda path: Path(path).resolve(), metavar="FOLDER")
    add("--systems", default=",".join(SYSTEMS), help="which to run (default: %(default)s)")
    add("--seeds", type=int, default=1, help="how many; later seeds keep the first one's setting")
    add("--threads", type=int, default=cpu_count(), help="default: every core")
    add("--split", choices=("test", "valid"), default="test", help="which split to score and time")
    add("--results", type=Path, help="a JSON file to keep the figures in, and to carry on from")
    add("--again", action="store_true", help="replace the kept figures of these systems")
    options = parser.parse_args(arguments)
    known = {name.lower(): name for name in SYSTEMS}
    try:
        options.systems = [known[name.strip().lower()] for name in options.systems.split(",")]
        for folder, name in product(options.folders, ("train", "valid", options.split)):
            split_file(folder, name)
    except KeyError as error:
        parser.error(f"unknown system {error}; choose from {', '.join(SYSTEMS)}")
    except InputError as error:
        parser.error(str(error))
    if min(options.seeds, options.threads) < 1:
        parser.error("--seeds and --threads must be at least 1")
    if len({folder.name for folder in options.folders}) < len(options.folders):
        parser.error("two folders have the same name, and results are kept by name")
    if options.results:
        options.results.parent.mkdir(parents=True, exist_ok=True)
    return options


if __name__ == "__main__":
    sys.exit(main())
