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
DEFAULT = "default config, on one core"
SEEDS = (0, 1, 2)


def agents_of(game: str) -> list[str]:
    """Of the ladder, only its first two rungs: a third would take minutes to play every game."""
    ladder = [each.name for each in protocol().scenarios[game][:2]]
    return [
        "random",
        "heuristic",
        *ladder,
        *(it for it in RELEASES if has_pretrained(get_game(game), it)),
    ]


def default_run(game: str, seed: int, out: Path) -> Path:
    if not (folder := out / f"{file_stem(get_game(game))}-{seed}").exists():
        train(load_config(game, {"seed": seed, "threads": 1, "evaluation.final_games": 0}), folder)
    return resume(folder, quiet=True).folder


def score(agent: str | Path, game: str) -> float:
    found = scorecard(agent, game)
    print(game, *found.notes(), flush=True)
    return round(found.score, 4)


def table(scores: dict[str, dict[str, float]]) -> str:
    first, known = ["random", "heuristic"], {agent for each in scores.values() for agent in each}
    agents = first + sorted(known - {*first}, key=lambda agent: (agent == DEFAULT, agent))
    rows = [["agent", *(game.rpartition(":")[2] for game in scores)], ["---"] * (1 + len(scores))]
    for agent in agents:
        cells = (f"{each[agent]:.3f}" if agent in each else "" for each in scores.values())
        rows.append([agent if agent == DEFAULT else f"`{agent}`", *cells])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("games", nargs="*", default=[*protocol().scenarios], metavar="GAME")
    parser.add_argument("--out", type=Path, default=Path("runs/references"))
    parser.add_argument("--only", choices=["agents", "default"], help="renew just these")
    given = parser.parse_args()
    for game in given.games:
        found = {}
        if given.only != "default":
            found |= {agent: score(agent, game) for agent in agents_of(game)}
        if given.only != "agents":
            runs = (default_run(game, seed, given.out) for seed in SEEDS)
            found[DEFAULT] = statistics.median(score(run, game) for run in runs)
        before = reference_scores()
        scores = {name: before.get(name, {}) for name in protocol().scenarios}
        scores[game] |= found
        REFERENCES_FILE.write_text(json.dumps(scores, indent=1) + "\n", "utf-8")
        page = re.sub(
            r"\| agent \| connect_four .*\n(\|.*\n)*", table(scores), PAGE.read_text("utf-8")
        )
        PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
