"""The commands that play agents against each other: `scorecard`, `eval`, `lineup`, `tournament`."""

import dataclasses
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ... import training
from . import flags
from .output import answer, pointing_to_saved_games, showing_progress, users_output_aside

if TYPE_CHECKING:
    from ...training.evaluation.records import GameRecord, OnGame


def scorecard(
    agent: flags.Agent,
    game: flags.GameName = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
) -> None:
    """Give an agent its standard score, against fixed opponents."""
    with users_output_aside():
        result = training.scorecard(agent, game)
    answer(json, result.to_dict(), result)


def evaluate(
    agent: flags.Agent,
    against: Annotated[list[str], typer.Option(help="An opponent. Repeat it for more matches.")],
    game: flags.GameName = None,
    games: Annotated[
        int, typer.Option(help="Games in each match, rounded up to a multiple of the sides.")
    ] = 400,
    opening_moves: flags.OpeningMoves = 4,
    seed: flags.Seed = 0,
    partner: Annotated[
        str | None, typer.Option(help="The agent's partner in a team game. Default: itself.")
    ] = None,
    compare_with: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT",
            help="Let this agent play the same matches, and give the paired difference in score.",
        ),
    ] = None,
    save_games: flags.SaveGames = None,
    device: flags.Device = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
) -> None:
    """Play an agent against one or more opponents.

    Each random opening is played from every side. A score is the mean share of the win, so with
    two sides 0.5 is a tie.
    """
    from ...training.evaluation.arena import how_to_repeat
    from ...training.evaluation.matches import find_match_players
    from ...training.evaluation.records import record_writer
    from ...training.reports.tables import MatchTables

    # Every agent is made first, so that a wrong name is refused before any match is played.
    names = [agent] if compare_with is None else [agent, compare_with]
    with users_output_aside():
        chosen_game, players = find_match_players(names, against, partner, game, seed, device)
    agents = players[: len(names)]
    opponents = players[len(names) : len(names) + len(against)]

    log = _GameLog()
    options: dict[str, Any] = {
        "game": chosen_game,
        "games": games,
        "seed": seed,
        "opening_moves": opening_moves,
        "partner": None if partner is None else players[-1],
    }
    matches = []
    differences = []
    try:
        with (
            users_output_aside(),
            pointing_to_saved_games(save_games),
            record_writer(save_games) as save,
        ):
            for opponent in opponents:
                with showing_progress(f"Playing {opponent.name}") as on_progress:
                    options |= {"on_game": log.next_match(save), "on_progress": on_progress}
                    if compare_with is None:
                        matches.append(training.evaluate(agents[0], opponent, **options))
                    else:
                        difference = training.compare(agents[0], agents[1], opponent, **options)
                        differences.append(difference)
                        matches += [difference.first, difference.second]
    finally:  # A failure or Ctrl-C in one match does not lose those before it.
        if matches:
            document = {"matches": [match.to_dict() for match in matches]}
            document |= how_to_repeat(players, seed, log.opening_moves)
            if differences:
                document["differences"] = [difference.to_dict() for difference in differences]
            verdicts = [note for difference in differences for note in difference.notes()]
            answer(json, document, MatchTables(matches), *verdicts)


class _GameLog:
    """Follows the games of successive matches, whose rounds need one numbering in their file."""

    def __init__(self) -> None:
        self.rounds = 0
        self.opening_moves = 0  # A very short game has fewer than were asked for.

    def next_match(self, save: "OnGame") -> "OnGame":
        """Return a function that saves a match's games, numbered on from the rounds so far."""
        first_round = self.rounds

        def on_game(record: "GameRecord") -> None:
            number = first_round + (record.round or 0)
            save(dataclasses.replace(record, round=number))
            self.rounds = number + 1
            self.opening_moves = record.opening_moves

        return on_game


def lineup(
    agents: Annotated[
        list[str], typer.Argument(metavar="AGENT...", help="An agent for each seat.")
    ],
    game: flags.GameName = None,
    games: Annotated[
        int, typer.Option(help="Games in each order, rounded up to a multiple of the seats.")
    ] = 400,
    opening_moves: flags.OpeningMoves = 4,
    seed: flags.Seed = 0,
    save_games: flags.SaveGames = None,
    device: flags.Device = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
) -> None:
    """Play a different agent in each seat, in every order.

    In a team game, that includes every pairing of partners.
    """
    with (
        users_output_aside(),
        pointing_to_saved_games(save_games),
        showing_progress("Playing") as on_progress,
    ):
        result = training.lineup(
            agents,
            game,
            games=games,
            seed=seed,
            opening_moves=opening_moves,
            save_games=save_games,
            on_progress=on_progress,
            device=device,
        )
    answer(json, result.to_dict(), result)


def tournament(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="The agents. A folder of networks, such as RUN/checkpoints, enters them all.",
        ),
    ],
    game: flags.GameName = None,
    games: Annotated[
        int, typer.Option(help="Games for each pair, rounded up to a multiple of the sides.")
    ] = 200,
    opening_moves: flags.OpeningMoves = 4,
    seed: flags.Seed = 0,
    anchor: Annotated[
        str, typer.Option(help="The agent that is rated 0. It joins if it is not listed.")
    ] = "random",
    mixed: Annotated[
        bool, typer.Option("--mixed", help="Draw an agent for each seat, instead of playing pairs.")
    ] = False,
    out: flags.Out = None,
    save_games: flags.SaveGames = None,
    device: flags.Device = None,
    allow_network: flags.AllowNetwork = None,
    json: flags.Json = False,
) -> None:
    """Play a round robin, and rate the agents on the Elo scale."""
    from ...core.folders import new_folder
    from ...training.evaluation.records import GAMES_FILE
    from ...training.reports.tournament_files import write_tournament

    with new_folder(out, "tournament") as folder, users_output_aside():
        games_file = save_games or folder / GAMES_FILE
        with pointing_to_saved_games(games_file), showing_progress("Playing") as on_progress:
            result = training.tournament(
                agents,
                game,
                games=games,
                seed=seed,
                opening_moves=opening_moves,
                save_games=games_file,
                on_progress=on_progress,
                device=device,
                anchor=anchor,
                mixed=mixed,
            )
        write_tournament(result, folder)

    document = result.to_dict() | {"folder": str(folder)}
    answer(json, document, result, f"The plot, JSON and CSV are in {folder}")
