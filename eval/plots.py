"""The plot in docs/speed.md. Needs the `eval` extra."""

from pathlib import Path


def latency_by_size(lines: dict[str, dict[int, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.4), dpi=110, layout="constrained")
    axis = figure.subplots()
    for name, points in lines.items():
        axis.semilogx(list(points), list(points.values()), "o-", label=name)
    axis.set(xlabel="memories", ylabel="median milliseconds", ylim=(0, None))
    axis.spines[["top", "right"]].set_visible(False)
    axis.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(path)
    print(f"\nWrote {path}")
