"""Draws a run's ratios. To draw one again: `python -m benchmarks.chart FIGURES.json CHART.svg`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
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
TICKS = (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20)
ALL = "all ops"


class Bar(NamedTuple):
    """A ratio, the range that it stands for, and a word to go beside it."""

    label: str
    ratio: float
    ratios: list[float]
    note: str


class Panel(NamedTuple):
    """The bars of one benchmark."""

    title: str
    bars: list[Bar]


def _against_best(times: dict[str, float]) -> tuple[float, str]:
    seconds, peer = min((t, name) for name, t in times.items() if name != "ours")
    return seconds / times["ours"], peer


def _workloads(run: Run) -> Panel:
    """Give a bar to each piece of work, against the fastest peer whatever its mark names."""
    works, bars = run.by_work(), []
    for work, label in LABELS.items():
        if found := [_against_best(x.times) for x in works.get(work, ()) if len(x.times) > 1]:
            bars.append(Bar(label, found[0][0], [ratio for ratio, _ in found], found[0][1]))
    return Panel(f"Tuned workloads on {run.device}\nLines span the nearby shapes", bars)


def _survey(path: Path) -> Panel:
    """Give a bar to each family's large variants, and name its worst op."""
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    families: dict[str, list[tuple[float, str]]] = {}
    for row in rows:
        if row["large"] and len(row["times"]) > 1 and not row["failure"]:
            for family in (row["family"], ALL):
                families.setdefault(family, []).append((_against_best(row["times"])[0], row["op"]))
    bars = []
    for family, found in families.items():
        ratios, (worst, op) = [ratio for ratio, _ in found], min(found)
        label, note = f"{family} ({len(found)})", f"{op} {worst:.2f}"
        bars.append(Bar(label, geometric_mean(ratios), ratios, note))
    bars.sort(key=lambda bar: (bar.label.startswith(ALL), -bar.ratio))
    device = rows[0]["device"] if rows else ""
    title = f"Every op on {device}, against the fastest eager peer"
    return Panel(f"{title}\nGeometric means. Lines span the ops, and the worst is named", bars)


def _plot(axes: Axes, panel: Panel) -> None:
    edge = axes.get_yaxis_transform()
    for y, (_, ratio, ratios, note) in enumerate(panel.bars):
        axes.barh(y, ratio - 1, 0.7, left=1, color=FASTER if ratio >= 1 else SLOWER)
        axes.plot((min(ratios), max(ratios)), (y, y), color=INK, linewidth=1)
        axes.text(1.11, y, f"{ratio:.2f}", ha="right", va="center", transform=edge)
        axes.text(1.13, y, note, va="center", color=FAINT, transform=edge)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xlim(TICKS[0], TICKS[-1])
    axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    axes.minorticks_off()
    axes.set_yticks(range(len(panel.bars)), [bar.label for bar in panel.bars])
    axes.set_ylim(len(panel.bars) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.set_title(panel.title, fontsize=9)


def draw(run: Run, path: Path, survey: Path | None = None) -> None:
    """Draw a run's workloads, and under them the families of a survey's `survey.jsonl`."""
    panels = [_workloads(run), *([_survey(survey)] if survey else ())]
    if not (panels := [panel for panel in panels if panel.bars]):
        path.unlink(missing_ok=True)
        return
    heights = [len(panel.bars) for panel in panels]
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        size = (8, 0.3 + 0.7 * len(panels) + 0.21 * sum(heights))
        figure = Figure(figsize=size, layout="constrained")
        column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for axes, panel in zip(column, panels, strict=True):
            _plot(axes, panel)
        column[-1].set_xlabel("The fastest peer's time over ours: above 1 we are faster")
        figure.savefig(path, dpi=130, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("figures", type=Path, help="a run's throughput.json")
    parser.add_argument("chart", type=Path, help="the SVG or PNG file to write")
    parser.add_argument("--survey", type=Path, help="a run's survey.jsonl")
    options = parser.parse_args()
    draw(Run.load(options.figures), options.chart, options.survey)
