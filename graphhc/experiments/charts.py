"""Where the marks of the report's charts go. The template draws them as SVG."""

from collections import Counter
from typing import Any

import numpy as np

GRAPH_WORDS = 24
"""A word graph with more words than this is drawn with only the most attended and linked."""


def curve(xs: list[float], ys: list[float]) -> dict[str, Any] | None:
    """Fit a line into the box from (50, 10) to (410, 170). None if no point is finite."""
    points = np.array([xs, ys], float).T
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return None
    low, high = points.min(axis=0), points.max(axis=0)
    share = np.divide(points - low, high - low, out=np.full_like(points, 0.5), where=high > low)
    placed = (share * [360, -160] + [50, 170]).round(1)
    ticks = np.linspace(0, 1, 5) if high[1] > low[1] else [0.5]
    return {
        "points": np.hstack([placed, points]).tolist(),
        "x_ticks": [
            (placed[i, 0], points[i, 0]) for i in range(0, len(points), len(points) // 10 + 1)
        ],
        "y_ticks": [(170 - 160 * t, low[1] + t * (high[1] - low[1])) for t in ticks],
    }


def word_graph(
    edges: list[tuple[str, str, float]], attention: dict[str, float]
) -> dict[str, Any] | None:
    """Lay out a text's words in a 420 by 260 box. None if no two words are linked."""
    if not edges:
        return None

    import networkx as nx

    degree = Counter(word for source, target, _ in edges for word in (source, target))
    kept = sorted(degree, key=lambda word: (-attention.get(word, 0), -degree[word]))[:GRAPH_WORDS]
    graph = nx.DiGraph()
    graph.add_nodes_from(kept)
    graph.add_weighted_edges_from(e for e in edges if e[0] != e[1] and {*e[:2]} <= {*kept})
    if not graph.number_of_edges():
        return None
    # Words with no path between them are held a few steps apart, not infinitely far.
    steps = np.minimum(nx.floyd_warshall_numpy(graph.to_undirected(), weight=None), 4)
    distances = {a: dict(zip(kept, row, strict=True)) for a, row in zip(kept, steps, strict=True)}
    layout = nx.kamada_kawai_layout(graph, dist=distances)
    at = {word: (xy * [160, 105] + [210, 137]).round(1).tolist() for word, xy in layout.items()}
    return {
        "words": len(degree),
        "nodes": [(word, *at[word], attention.get(word, 0)) for word in kept],
        "edges": [(*at[a], *at[b], weight) for a, b, weight in graph.edges(data="weight")],
    }
