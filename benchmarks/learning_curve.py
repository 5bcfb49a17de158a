"""Plot the mistake rates of a Connect Four run's checkpoints on Pons' positions.

python benchmarks/learning_curve.py runs/bare docs/learning_curve.png [--pons FOLDER]
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from pons import PONS, pons_files

from fourfold.agents.networks.model_file import Model
from fourfold.training import accuracy

SEED = 1000
# The search, its label and colour, and AlphaZero.jl's rate as read off its published plots.
CURVES = (("", "network alone", "#6b4fbb", 0.054), ("@600", "600 simulations", "#0b7f86", 0.017))


def main() -> None:
    """Measure each checkpoint with and without search, and save the chart."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--pons", type=Path, default=PONS, help="The folder of Pons' sets.")
    arguments = parser.parse_args()
    files = pons_files(arguments.pons)
    if not files:
        parser.error(f"Pons' test positions are not in {arguments.pons}")

    models = sorted((arguments.run / "checkpoints").glob("*.safetensors"))
    stages = [Model.read(model).header["training"] for model in models]
    minutes = [stage["seconds"] / 60 for stage in stages]
    cores = stages[0]["config"]["threads"]
    axes = Figure(figsize=(8, 3.8), layout="constrained").subplots()

    def mistakes(agent: str) -> float:
        rate = accuracy(agent, files, seed=SEED, worst=0).overall.rate
        print(f"{agent}: {rate:.2%}", flush=True)
        return rate

    def level(rate: float, label: str, colour: str) -> None:
        axes.axhline(rate, color=colour, linestyle="--", linewidth=1)
        axes.annotate(
            label, (minutes[-1], rate), (0, 2), textcoords="offset points", ha="right", color=colour
        )

    for (search, label, colour, theirs), marker in zip(CURVES, "os", strict=True):
        rates = [mistakes(f"{model}{search}") for model in models]
        axes.plot(minutes, rates, color=colour, marker=marker, markersize=4)
        text = f"Fourfold, {label}"
        axes.annotate(
            text,
            (minutes[-1], rates[-1]),
            (0, -15),
            textcoords="offset points",
            ha="right",
            color=colour,
            weight="bold",
        )
        level(theirs, f"AlphaZero.jl after 2.85 hours on a V100, {label}", colour)

    unit = "cores" if cores > 1 else "core"
    axes.set(xlabel=f"minutes of self-play on {cores} CPU {unit}", xlim=(0, None), ylim=(0, None))
    axes.set_title("Mistakes on Pons' Connect Four positions", loc="left", fontweight="bold")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(arguments.picture, dpi=110)


if __name__ == "__main__":
    main()
