"""A game from outside the package: three players race to 12, and a step of 3 earns another move."""

from typing import NamedTuple

import numpy as np

from fourfold.envs import Game, contract, register_game
from fourfold.envs.contract import FIRST_OWN_FIELD, OVER, PLAYER, implements

GOAL = 12
COUNT = FIRST_OWN_FIELD  # A state is | PLAYER | OVER | COUNT |.


class RaceRules(NamedTuple):
    seats: int = 3
    sides: int = 3
    actions: int = 3


@implements(contract.start, RaceRules)
def start(rules, state, first_player):
    state[PLAYER] = first_player
    state[OVER] = 0
    state[COUNT] = 0


@implements(contract.legal_bits, RaceRules)
def legal_bits(rules, state, word):
    longest_step = min(3, GOAL - state[COUNT])
    return (1 << longest_step) - 1  # Action 0 is a step of 1, and so on.


@implements(contract.forcing_bits, RaceRules)
def forcing_bits(rules, state, word):
    winning_step = GOAL - state[COUNT]
    return 1 << (winning_step - 1) if winning_step <= 3 else 0


@implements(contract.play, RaceRules)
def play(rules, state, action):
    state[COUNT] += action + 1
    state[OVER] = state[COUNT] == GOAL
    if action != 2 and not state[OVER]:
        state[PLAYER] = (state[PLAYER] + 1) % rules.seats


@implements(contract.total, RaceRules)
def total(rules, state, seat):
    return int(state[OVER] != 0 and state[PLAYER] == seat)


@implements(contract.observe, RaceRules)
def observe(rules, state, seat, observation):
    for count in range(GOAL + 1):
        observation[count] = count == state[COUNT]


@implements(contract.restore, RaceRules)
def restore(rules, observation, state):
    state[PLAYER] = 0
    state[COUNT] = np.argmax(observation)
    state[OVER] = state[COUNT] == GOAL
    return observation.sum() == 1


@implements(contract.transform, RaceRules)
def transform(rules, state, symmetry, image):
    for field in range(len(state)):
        image[field] = state[field]


@implements(contract.transform_action, RaceRules)
def transform_action(rules, action, symmetry):
    return action


@implements(contract.heuristic, RaceRules)
def heuristic(rules, state, seat):
    return 0


@implements(contract.move_priority, RaceRules)
def move_priority(rules, state, action):
    return action


class Race(Game):
    name = "race"
    env_name = "race_v0"
    rules = RaceRules()
    state_size = COUNT + 1
    max_moves = GOAL
    observation_high = np.ones((1, GOAL + 1, 1), np.int8)

    def format_move(self, action):
        return str(action + 1)

    def parse_move(self, text):
        if text not in ("1", "2", "3"):
            raise ValueError(f"{text!r} is not a step of 1, 2 or 3")
        return int(text) - 1

    def draw_text(self, state):
        return f"{state[COUNT]} of {GOAL}, player_{state[PLAYER]}"


register_game("race", Race)
