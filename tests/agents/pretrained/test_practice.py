"""The first step of the recipe of Connect Four's fourth network."""

import numpy as np
import pytest

from fourfold.agents import load_model
from fourfold.agents.networks.build import build_network
from fourfold.agents.networks.devices import one_torch_thread
from fourfold.agents.networks.model_file import Model
from fourfold.core.threads import ThreadPool
from fourfold.envs import get_game
from fourfold.training import accuracy, load_config
from scripts.proof import close_positions, lessons, practice

GAME = get_game("connect_four")
SHORT_LESSON = lessons.Lesson(
    seed=0, rounds=4, random_games=200, selfplay_moves=10, learning_rate=0.005, value_weight=1
)


@pytest.fixture(autouse=True)
def small_rounds(monkeypatch):
    monkeypatch.setattr(lessons, "SELFPLAY_GAMES", 16)
    monkeypatch.setattr(lessons, "SEARCH_SHARDS", 3)
    monkeypatch.setattr(lessons, "BATCH_SIZE", 128)
    monkeypatch.setattr(lessons, "STEPS_OF_A_ROUND", 30)


def new_network(seed=0):
    config = load_config("connect_four_patterns", {"network.width": 16})
    return build_network(GAME, config.network, seed)


def after_a_lesson(threads):
    network = new_network()
    with one_torch_thread(), ThreadPool(threads) as pool:
        rounds = list(lessons.take_lesson(network, SHORT_LESSON, pool))
    assert len(rounds) == SHORT_LESSON.rounds
    return network


def test_a_lesson_mends_many_mistakes_and_gives_the_same_weights_on_any_threads():
    network = after_a_lesson(threads=1)
    before = accuracy(new_network(), worst=0).overall.rate
    assert accuracy(network, worst=0).overall.rate < before / 2
    assert Model.of(network).digest == Model.of(after_a_lesson(threads=2)).digest


def test_averaging_goes_part_of_the_way_back():
    network = new_network(seed=1)
    start = new_network(seed=2)
    expected = 0.6 * network.table.detach() + 0.4 * start.table.detach()
    practice.average_with(network, start)
    np.testing.assert_allclose(network.table.detach(), expected, atol=1e-7)


def test_few_of_the_close_positions_are_decided(monkeypatch):
    evaluate = load_model("pretrained:3", GAME).evaluators()()

    def share_that_is_decided():
        random = np.random.default_rng(0)
        _, values = evaluate(close_positions.close_positions(GAME, evaluate, 300, random))
        return (np.abs(values[:, 0]) > 0.99).mean()

    among_the_chosen = share_that_is_decided()
    monkeypatch.setattr(close_positions, "CHANCES", [1] * len(close_positions.VALUES))
    assert among_the_chosen < share_that_is_decided() / 3
