"""Draws a run's ratios. To draw one again: `python -m benchmarks.chart FIGURES.json CHART.svg`."""

from __future__ import annotations

import argparse
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from benchmarks.harness.marks import Run

LABELS = {
    "gelu": "GELU",
    "adam": "Adam step",
    "softmax": "Row softmax",
    "layer_norm": "Layer norm",
    "column_var": "Column variance",
    "add_transposed": "a + b.T",
    "distances": "Pairwise distances",
    "long_formula": "A formula of 370 ops",
    "laplacian": "Laplacian by roll",
    "bags": "Sums of gathered rows",
    "stack": "Stack on the last axis",
    "matmul": "Square matmul",
    "matmul_odd": "Matmul of odd sizes",
    "matmul_batched": "Batched matmul",
    "conv": "3x3 conv",
    "sort": "Sort",
    "scan": "Cumulative sum",
    "lstm": "40 LSTM steps",
    "lstm, compiled": "40 LSTM steps, with compile",
    "resnet50_inference": "ResNet-50 inference",
    "resnet50_training": "ResNet-50 training",
    "resnet50_training, compiled": "ResNet-50 training, with compile",
}
FASTER, SLOWER, INK, FAINT = "#2a78b5", "#d9822b", "#222222", "#666666"


def draw(run: Run, path: Path) -> None:
    """Draw a bar for each piece of work, against the fastest peer whatever its mark names."""
    works = run.by_work()
    bars = []
    for work, label in LABELS.items():
        results = [x for x in works.get(work, ()) if len(x.times) > 1]
        best = [min((t, name) for name, t in x.times.items() if name != "ours") for x in results]
        if results:
            bars.append(
                (label, best[0][1], [t / x.times["ours"] for x, (t, _) in zip(results, best)])
            )
    if not bars:
        path.unlink(missing_ok=True)
        return
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure = Figure(figsize=(7, 1.1 + 0.23 * len(bars)), layout="constrained")
        axes = figure.add_subplot()
        edge = axes.get_yaxis_transform()
        for y, (_, peer, ratios) in enumerate(bars):
            axes.barh(y, ratios[0], 0.7, color=FASTER if ratios[0] >= 1 else SLOWER)
            axes.plot((min(ratios), max(ratios)), (y, y), color=INK, linewidth=1)
            axes.text(1.09, y, f"{ratios[0]:.2f}", ha="right", va="center", transform=edge)
            axes.text(1.11, y, peer, va="center", color=FAINT, transform=edge)
        axes.axvline(1, color=INK, linewidth=0.8, linestyle="--")
        axes.set_yticks(range(len(bars)), [label for label, *_ in bars])
        axes.set_ylim(len(bars) - 0.4, -0.6)
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.set_xlabel("The fastest peer's time over ours. Lines span the nearby shapes.")
        figure.suptitle(f"xpdispatch on {run.device}: above 1 is faster", fontsize=10)
        figure.savefig(path, dpi=130, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("figures", type=Path, help="a run's throughput.json")
    parser.add_argument("chart", type=Path, help="the SVG or PNG file to write")
    options = parser.parse_args()
    draw(Run.load(options.figures), options.chart)
