"""Renew the scorecard's references, and their table in docs/scorecard.md.

    python scripts/make_references.py [GAME ...]

The default config's runs need a core to themselves. They are kept in --out, and not trained again.
"""

import argparse
import json
import re
import statistics
from pathlib import Path

from fourfold.agents.pretrained import RELEASES, has_pretrained
from fourfold.envs import get_game
from fourfold.envs.registry import file_stem
from fourfold.training import load_config, resume, scorecard, train
from fourfold.training.evaluation.scorecards.protocol import (
    REFERENCES_FILE,
    protocol,
    reference_scores,
)

PAGE = Path(__file__).parent.parent / "docs" / "scorecard.md"
DEFAULT = "default run of Fourfold 0.2"  # Name the release, since its defaults may change.
SEEDS = (0, 1, 2)


def agents_of(game: str) -> list[str]:
    """Return the baselines and the pretrained networks that are references in a game."""
    # The third level of minimax would take minutes to play a whole scorecard.
    minimax_levels = [scenario.name for scenario in protocol().scenarios[game][:2]]
    networks = [name for name in RELEASES if has_pretrained(get_game(game), name)]
    return ["random", "heuristic", *minimax_levels, *networks]


def default_run(game: str, seed: int, out: Path) -> Path:
    """Return the folder of a run with the default config, after training it if necessary."""
    folder = out / f"{file_stem(get_game(game))}-{seed}"
    if not folder.exists():
        train(load_config(game, {"seed": seed, "threads": 1, "evaluation.final_games": 0}), folder)
    return resume(folder, quiet=True).folder


def score(agent: str | Path, game: str) -> float:
    """Play an agent's scorecard, print its summary, and return its score."""
    result = scorecard(agent, game)
    print(game, *result.notes(), flush=True)
    return round(result.score, 4)


def table(scores: dict[str, dict[str, float]]) -> str:
    """Return the Markdown table of some scores, which are arguments by game and then by agent."""
    first = ["random", "heuristic"]
    others = {agent for by_agent in scores.values() for agent in by_agent} - set(first)
    agents = first + sorted(others, key=lambda agent: (agent == DEFAULT, agent))

    headings = ["agent", *(game.rpartition(":")[2] for game in scores)]
    rows = [headings, ["---"] * len(headings)]
    for agent in agents:
        label = agent if agent == DEFAULT else f"`{agent}`"
        cells = [f"{column[agent]:.3f}" if agent in column else "" for column in scores.values()]
        rows.append([label, *cells])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    """Score the references of each game, and write them to their file and to the page."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", default=[*protocol().scenarios], metavar="GAME")
    parser.add_argument("--out", type=Path, default=Path("runs/references"))
    parser.add_argument(
        "--only", choices=["agents", "default"], help="Renew only these references."
    )
    arguments = parser.parse_args()
    for game in arguments.games:
        renewed = {}
        if arguments.only != "default":
            renewed |= {agent: score(agent, game) for agent in agents_of(game)}
        if arguments.only != "agents":
            runs = (default_run(game, seed, arguments.out) for seed in SEEDS)
            renewed[DEFAULT] = statistics.median(score(run, game) for run in runs)
        before = reference_scores()
        scores = {name: before.get(name, {}) for name in protocol().scenarios}
        scores[game] |= renewed
        REFERENCES_FILE.write_text(json.dumps(scores, indent=1) + "\n", "utf-8")
        page = re.sub(
            r"\| agent \| connect_four .*\n(\|.*\n)*", table(scores), PAGE.read_text("utf-8")
        )
        PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
