"""The results as Markdown: a table for each data set, then graphhc against the peers."""

from collections import defaultdict
from statistics import mean, stdev

from benchmarks.measure import Result
from benchmarks.systems import SYSTEMS
from graphhc.experiments import tables

_Runs = dict[str, list[Result]]
"""Each system's results on one data set, one a seed."""

_COSTS = {
    "fit_seconds": ("Fit, s", ".1f"),
    "documents_a_second": ("Documents/s", ",.0f"),
    "latency_ms": ("One text, ms", ".2f"),
    "peak_mb": ("Peak MB", ",.0f"),
}


def report(results: list[Result]) -> str:
    """Return the tables. A figure is the mean over seeds, and ± is their standard deviation."""
    data: dict[str, _Runs] = defaultdict(lambda: defaultdict(list))
    notes = []
    for result in sorted(results, key=lambda result: list(SYSTEMS).index(result["system"])):
        if "error" in result:
            notes.append(f"- {result['system']} on {result['data']}: {result['error']}")
        else:
            data[result["data"]][result["system"]].append(result)
    parts = [f"### {name}\n\n{_details(runs)}" for name, runs in data.items()]
    if summary := _summary(data):
        parts.append(f"### graphhc against the peers\n\n{summary}")
    if notes:
        parts.append("### Not measured\n\n" + "\n".join(notes))
    return "\n\n".join(parts)


def _details(runs: _Runs) -> str:
    """In brackets is each cost as a multiple of the first row's."""
    first = next(iter(runs.values()))
    rows = []
    for name, seeds in runs.items():
        terms = "words, pairs" if seeds[0]["pairs"] else "words"
        row = [name, terms if SYSTEMS[name].is_peer else "defaults", str(len(seeds))]
        row += [_spread(seeds, "micro_f1"), _spread(seeds, "macro_f1")]
        for key, (_, style) in _COSTS.items():
            ratio = "" if seeds is first else f" ({_ratio(_mean(seeds, key), _mean(first, key))})"
            row.append(format(_mean(seeds, key), style) + ratio)
        rows.append(row)
    costs = [title for title, _ in _COSTS.values()]
    return markdown(["System", "Setting", "Seeds", "Micro-F1", "Macro-F1", *costs], rows)


def _summary(data: dict[str, _Runs]) -> str:
    rows = []
    for name, runs in data.items():
        peers = [seeds for system, seeds in runs.items() if SYSTEMS[system].is_peer]
        if not peers or "graphhc" not in runs:
            continue
        row = [name]
        for key in ("micro_f1", "macro_f1"):
            best = max(peers, key=lambda seeds: _mean(seeds, key))
            row += [_spread(runs["graphhc"], key), f"{_mean(best, key):.1f} {best[0]['system']}"]
        for peer in ("napkinXC", "napkinXC-top-k"):
            row.append(_compare(runs, "graphhc", peer, "documents_a_second"))
        row.append(_compare(runs, "graphhc", "LinearSVC", "fit_seconds"))
        row.append(_compare(runs, "HiClass", "per-parent", "total_seconds"))
        rows.append(row)
    titles = ["Data", "Micro-F1", "Best peer", "Macro-F1", "Best peer"]
    titles += ["Documents/s ÷ napkinXC's", "÷ napkinXC-top-k's", "Fit time ÷ LinearSVC's"]
    titles += ["per-parent's speed ÷ HiClass's (fit and predict)"]
    return markdown(titles, rows) if rows else ""


def _compare(runs: _Runs, above: str, below: str, key: str) -> str:
    if above not in runs or below not in runs:
        return "-"
    return _ratio(_mean(runs[above], key), _mean(runs[below], key))


def _ratio(above: float, below: float) -> str:
    return f"{above / below:.{2 if above < 10 * below else 0}f}×"


def _mean(seeds: list[Result], key: str) -> float:
    return mean(result[key] for result in seeds)


def _spread(seeds: list[Result], key: str) -> str:
    spread = f" ± {stdev(result[key] for result in seeds):.1f}" if len(seeds) > 1 else ""
    return f"{_mean(seeds, key):.1f}{spread}"


def markdown(titles: list[str], rows: list[list[str]]) -> str:
    """Write rows under their titles, as ``graphhc compare`` does."""
    return tables.markdown([titles, *rows])
