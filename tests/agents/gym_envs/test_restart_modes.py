"""The vector env in Gymnasium's three restart modes, beside Gymnasium's own."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as wrappers

import fourfold.envs  # noqa: F401

ID = "fourfold/FourByFour-v0"
OPTIONS = {"mode": "teams", "seat": "random", "reward": "points"}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_it_plays_as_their_vector_of_single_envs_does(mode):
    ours = gymnasium.make_vec(ID, 3, autoreset_mode=mode, **OPTIONS)
    theirs = SyncVectorEnv([lambda: gymnasium.make(ID, **OPTIONS)] * 3, autoreset_mode=mode)
    (_, info), _, ended = ours.reset(seed=1), theirs.reset(seed=1), 0
    for _ in range(40):
        actions = info["action_mask"].argmax(axis=1)
        *found, info = ours.step(actions)
        np.testing.assert_equal(found, theirs.step(actions)[:4])
        ended += found[2].sum()
        if mode == AutoresetMode.DISABLED and found[2].any():
            with pytest.raises(RuntimeError, match="reset_mask"):
                ours.step(actions)
            (seen, info), (wanted, _) = (
                each.reset(options={"reset_mask": found[2]}) for each in (ours, theirs)
            )
            assert np.array_equal(seen, wanted)
    assert ended >= 6


def test_their_wrappers_work_by_default():
    env = gymnasium.make_vec("fourfold/ConnectFour-v0", 4)
    env = wrappers.DtypeObservation(wrappers.RecordEpisodeStatistics(env), np.float32)
    env = wrappers.ReshapeObservation(wrappers.FlattenObservation(env), (2, 42))
    env = wrappers.NormalizeObservation(wrappers.TransformObservation(env, np.negative))
    (seen, info), lengths = env.reset(seed=0), []
    for _ in range(50):
        seen, _, ended, _, info = env.step(info["action_mask"].argmax(axis=1))
        lengths += list(info["episode"]["l"][ended]) if ended.any() else []
    assert seen.shape == (4, 2, 42)
    assert 4 <= min(lengths) <= max(lengths) <= 21


def test_by_default_it_restarts_as_theirs_does_and_every_mask_can_be_sampled():
    ours, theirs = (gymnasium.make_vec(ID, 3, mode) for mode in ("vector_entry_point", "sync"))
    assert ours.metadata["autoreset_mode"] == theirs.metadata["autoreset_mode"]
    (_, info), ended = ours.reset(seed=0), 0
    for _ in range(30):
        *_, terminated, _, info = ours.step(info["action_mask"].argmax(axis=1))
        assert info["action_mask"].any(axis=1).all()
        assert np.array_equal(info["action_mask"], ours.action_masks())
        ended += terminated.sum()
    assert ended
