"""TorchRL as a client of the PettingZoo environments. `make test-clients` installs it."""

import pytest

from fourfold.envs import BoardGameEnv

from ..reference import GAMES

envs = pytest.importorskip("torchrl.envs", reason="TorchRL is installed by make test-clients")


@pytest.mark.parametrize("name", GAMES)
def test_its_wrapper_plays_a_whole_game_within_the_masks(name):
    game = BoardGameEnv(name, forfeit=False)
    env = envs.PettingZooWrapper(game, use_mask=True, categorical_actions=True, seed=0)
    envs.check_env_specs(env)
    steps = env.rollout(100)
    assert steps["next", "done"][-1]
    assert len(steps) == len(game.game.parse_moves(game.moves))
