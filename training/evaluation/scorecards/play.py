"""Playing the scorecard."""

import copy
from collections.abc import Callable
from contextlib import ExitStack
from importlib import metadata

import numpy as np

from ....agents import Agent, BatchAgent, make_agent
from ....agents.networks.base import not_training, usable_threads
from ....agents.networks.devices import one_torch_thread
from ....agents.player import Player
from ....agents.registry import AgentName, digest_of, identity_of, split_search, with_threads
from ....agents.search.agent import NetworkAgent
from ....agents.solvers import has_solver, make_solver
from ....core.checks import check_integer
from ....core.console import console, progress_bar
from ....core.threads import ThreadPool, available_cores, stop_if_cancelled
from ....envs import Game
from ..arena import Arena, find_players
from ..mistakes import measure, shipped_positions
from ..statistics import effective_sample_size, share_interval
from .protocol import Scenario, has_scorecard, protocol, reference_scores
from .result import Reference, ScenarioScore, Scorecard, overall_interval


def scorecard(
    agent: AgentName | Agent,
    game: str | Game | None = None,
    *,
    threads: int | None = None,
    quiet: bool = False,
) -> Scorecard:
    """The standard score of an agent, from fixed opponents, openings and seeds.

    Args:
        agent: An agent, a network or a name.
        game: One of the six built-in ones. By default, the model's own.
        threads: By default, one for each core. The figures do not depend on it.
        quiet: Show no progress.
    """
    game, (player,) = find_players([agent], game, 0)
    if not has_scorecard(game):
        raise ValueError(
            f"{game.name} has no scorecard: there is one for {', '.join(protocol().scenarios)}"
        )
    scenarios, weights = protocol().scenarios[game.name], digest_of(player.agent)
    names = (name for each in scenarios for name in each.seating(game) if name)
    opponents = {name: make_opponent(name, game) for name in dict.fromkeys(names)}
    threads = available_cores() if threads is None else check_integer("threads", threads, 1, 4096)

    with ExitStack() as stack:
        total = sum(each.games for each in scenarios)
        show = stack.enter_context(progress_bar(console(True, quiet), "Scorecard", total))
        stack.enter_context(one_torch_thread())
        # Scenarios go side by side if the agent can be shared. If not, its opponents get the cores.
        at_once = threads if isinstance(player.agent, BatchAgent) else 1
        if isinstance(player.agent, NetworkAgent):
            stack.enter_context(not_training(player.agent.network))
            at_once = usable_threads(player.agent.network, threads)
        if isinstance(player.agent, BatchAgent):
            player.agent = with_threads(copy.copy(player.agent), 1)
        for each in opponents.values():
            with_threads(each, threads // at_once)

        def play(number: int) -> ScenarioScore:
            seed = protocol().seed + number
            return play_scenario(
                game, scenarios[number], seed, player, opponents, lambda: show(advance=1)
            )

        scores = stack.enter_context(ThreadPool(at_once)).map(play, range(len(scenarios)))
        mistakes = None
        if has_solver(game):
            mistakes = measure(player, shipped_positions(game.name), make_solver(game), 0).overall

    values, references = [each.score for each in scores], reference_scores().get(game.name, {})
    return Scorecard(
        scorecard=protocol().version,
        game=game.name,
        agent=player.name,
        weights=weights,
        fourfold=metadata.version("fourfold"),
        score=float(np.mean(values)),
        interval=overall_interval(scores),
        worst=min(values),
        seen=_seen(player.agent, opponents),
        scenarios=scores,
        references=[Reference(*each) for each in sorted(references.items(), key=lambda it: -it[1])],
        mistake_rate=mistakes.rate if mistakes else None,
        mistake_interval=mistakes.interval if mistakes else None,
    )


def make_opponent(name: str, game: Game) -> Agent:
    """Its search follows the protocol, and not the defaults of the day."""
    made = make_agent(name, game, 0)
    if isinstance(made, NetworkAgent):
        return NetworkAgent(name, made.network, 0, made.simulations, **protocol().search)
    return made


def play_scenario(
    game: Game,
    scenario: Scenario,
    seed: int,
    player: Player,
    opponents: dict[str, Agent],
    on_game: Callable[[], None],
) -> ScenarioScore:
    """Each opening is played once from every side, or with a partner from every seat."""
    seating = scenario.seating(game)
    names = list(dict.fromkeys(seating))
    arena = Arena([player.agent, *(opponents[name] for name in names if name)], game, seed)
    arena.players[0] = player
    size = game.seats if scenario.partner else game.sides
    arena.draw_openings(size, scenario.games, protocol().opening_moves)

    def on_record(_: object) -> None:
        stop_if_cancelled()
        on_game()

    played = arena.play_rounds([*map(names.index, seating)], on_record)
    shares = played.shares[..., 0]
    interval = share_interval(shares.mean(axis=1), effective_sample_size(played.games))
    return ScenarioScore(scenario.name, float(shares.mean()), interval, 1 / game.sides, shares.size)


def _seen(agent: Agent, opponents: dict[str, Agent]) -> list[str]:
    if not isinstance(agent, NetworkAgent):
        return []
    met = agent.network.provenance.seen | {identity_of(agent)}
    plain = {split_search(name)[0]: each for name, each in opponents.items()}
    return [name for name, each in plain.items() if met & {name, identity_of(each)}]
