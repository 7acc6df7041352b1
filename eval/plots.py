"""The two kinds of plot in the docs. Needs the `eval` extra."""

from pathlib import Path

import numpy as np


def histograms(panels: dict[str, dict[str, np.ndarray]], label: str, path: Path) -> None:
    figure = _figure(3.2 * len(panels), 2.6)
    axes = figure.subplots(1, len(panels), sharex=True, squeeze=False)[0]
    for axis, (title, samples) in zip(axes, panels.items(), strict=True):
        for name, values in samples.items():
            axis.hist(values, np.linspace(-0.2, 1, 61), density=True, alpha=0.65, label=name)
        axis.set(title=title, xlabel=label, yticks=[])
        axis.spines[["left", "top", "right"]].set_visible(False)
    axes[-1].legend(frameon=False)
    _save(figure, path)


def latency_by_size(lines: dict[str, dict[int, float]], path: Path) -> None:
    figure = _figure(6.4, 3.4)
    axis = figure.subplots()
    for name, points in lines.items():
        axis.semilogx(list(points), list(points.values()), "o-", label=name)
    axis.set(xlabel="memories", ylabel="median milliseconds", ylim=(0, None))
    axis.spines[["top", "right"]].set_visible(False)
    axis.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    _save(figure, path)


def _figure(width: float, height: float):
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=110, layout="constrained")


def _save(figure, path: Path) -> None:
    figure.savefig(path)
    print(f"\nWrote {path}")
