"""Configs, from every source."""

import re
import tomllib

import numpy as np
import pytest

from fourfold.agents import load_model
from fourfold.agents.networks.config import NetworkConfig
from fourfold.core.command_words import parse_overrides
from fourfold.core.settings import flatten
from fourfold.envs import get_game
from fourfold.training import TrainConfig, load_config
from fourfold.training.config_files import dump_config, settings_of
from fourfold.training.runs.preparation import prepare

from ..helpers import FIXTURES, ROOT
from ..reference import GAMES

TEXT = '# Café\ngame = "four_by_four:teams"\nminutes = 2.5\n\n[network]\nwidth = 24\n'


@pytest.mark.parametrize("name", GAMES)
def test_each_game_has_a_shipped_config(name):
    file = ROOT / "configs" / f"{name.replace(':', '_')}.toml"
    assert load_config(name, {"threads": 1}) == load_config(file, {"threads": 1})


@pytest.mark.parametrize("name", GAMES[1:])
def test_alphazeros_network_in_4_par_4_is_the_untrained_one(name):
    config = load_config(name, {"algorithm": "alphazero"})
    assert config.network == NetworkConfig.default(get_game(name))


@pytest.mark.parametrize(
    ("settings", "blocks", "rate"),
    [
        ({}, 1, 0.005),
        ({"network.kind": "Symmetric-Patterns"}, 1, 0.005),
        ({"algorithm": "ppo"}, 1, 0.002),
        ({"network.kind": "mlp"}, 3, 0.002),
        ({"start_from": "pretrained:3"}, 6, 0.002),
    ],
)
def test_the_tuning_for_one_kind_of_network_is_not_given_to_another(settings, blocks, rate):
    config = load_config("connect_four", settings | {"threads": 1})
    assert (config.network.blocks, config.learner.learning_rate) == (blocks, rate)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.toml")), ids=lambda p: p.stem)
def test_shipped_configs_load_by_name_and_round_trip(path, tmp_path):
    config = load_config(path.stem.upper())
    (tmp_path / "config.toml").write_text(dump_config(config))
    assert load_config(tmp_path / "config.toml") == config


@pytest.mark.parametrize("name", GAMES)
def test_each_algorithm_brings_its_own_tuning_and_one_of_the_users_has_alphazeros(name):
    tuned, search = (load_config(name, {"algorithm": each}) for each in ("PPO", "alphazero"))
    assert load_config(f"{name.replace(':', '_')}_ppo") == tuned
    assert tuned.learner != search.learner
    assert load_config(name) == (search if name == "connect_four" else tuned)
    on_one_core = load_config(name, {"algorithm": "alphazero", "threads": 1})
    assert load_config(name, {"algorithm": "python:mine:Mine"}).selfplay == on_one_core.selfplay


def test_an_option_keeps_its_games_config():
    config = load_config("four_by_four:teams+one_point_per_move")
    assert config.game.endswith("+one_point_per_move")
    assert config.selfplay == load_config("four_by_four:teams").selfplay


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-le"),
        TEXT.encode("cp1252"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.upper().replace("_", "-").encode(),
    ],
)
def test_files_read_the_same_however_they_were_saved(content, tmp_path):
    (tmp_path / "mine.toml").write_bytes(content)
    expected = load_config("four_by_four:teams", {"minutes": 2.5, "network": {"width": 24}})
    assert load_config(tmp_path / "mine.toml") == expected


def test_one_budget_replaces_the_other():
    config = load_config("connect_four", {"iterations": np.int64(3)})
    assert (config.iterations, config.minutes) == (3, None)


def test_overrides_from_the_command_line():
    words = ["minutes=.5", "Device=CPU", "evaluation.final-opponents=['random']", "seed=7"]
    config = load_config("connect_four", parse_overrides(words, TrainConfig))
    assert (config.minutes, config.device, config.seed) == (0.5, "cpu", 7)
    assert config.evaluation.final_opponents == ["random"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("minuts=1", "unknown key 'minuts'; did you mean 'minutes'"),
        ("batch_size=1", "did you mean 'learner.batch_size'"),
        ("minutes=nan", "minutes cannot be nan"),
        ("minutes=inf", "minutes cannot be inf"),
        ("minutes=0", "greater than 0"),
        ("minutes=true", "minutes cannot be True"),
        ("iterations=1.5", "valid integer"),
        ("minutes=1 iterations=1", "one budget"),
        ("options.extra=None", "TOML has no None"),
        ("minutes", "expected KEY=VALUE"),
        ("seed=1 seed=2", "seed is given twice"),
        ("network.width=100000", "network.width cannot be 100000"),
        ("network.kind=resnt", "did you mean 'resnet'"),
        ("network.kind=move_kinds", "no features for a move_kinds network"),
        ("ppo.clip=0.1", 'add algorithm="ppo"'),
        ("algorithm=ppo opponents.current=0", "must be above 0"),
        ("algorithm=ppo opponents.fixed=1", "fixed and agents go together"),
        ("reward=points", "connect_four has no points"),
        ("opponents.partner=random", "has no partners"),
        ("learner.loss=mine", "python:package.module:factory"),
        ("rewind=1", "unknown key 'rewind'. Valid"),
        ("device=gpu", "unknown device 'gpu'"),
        ("selfplay.games=60000 selfplay.simulations=1000", "games times simulations"),
    ],
)
def test_bad_settings(words, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        load_config("connect_four", parse_overrides(words.split(), TrainConfig))


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("options.extra=False", False),
        ("options.extra=TRUE", True),
        ("options.extra=[True, 'a']", [True, "a"]),
        ("options.extra='False'", "False"),
        ("options.extra=none", "none"),
        ("options.extra=2026-12-30", "2026-12-30"),
        ("network.options.extra=1e-3", 0.001),
        ("opponents.mixed=True", True),
        ("start_from=20261230", "20261230"),
        ("Start-From=1.50", "1.50"),
        ("start_from=true", "true"),
        ("start_from='a b'", "a b"),
        ("start_from=None", None),
        ("opponents.agents=[2026,minimax:1]", ["2026", "minimax:1"]),
        ("opponents.agents=random", ["random"]),
        ("opponents.agents=[]", []),
        ("opponents.agents=007,1e3", ["007", "1e3"]),
        ("opponents.weights=3,1", [3, 1]),
        ("opponents.weights=[.5, 03]", [0.5, 3]),
        ("opponents.weights=2", [2]),
        ("seed=007", 7),
        ("seed=09007199254740993", 2**53 + 1),
        ("iterations=1e6", 1_000_000),
        ("start_from=007", "007"),
    ],
)
def test_a_settings_own_type_decides_how_its_text_is_read(word, value):
    (found,) = parse_overrides([word], TrainConfig).values()
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"game = ", "not valid TOML"),
        (b"minutes = 1", "names no game"),
        (b'game = "chess"', "unknown game 'chess'"),
        (b'game = "connect_four"\n[versions]\nconfig = 3', "newer Fourfold"),
        (b"\x89PNG\0\0\0", "not a text file"),
        pytest.param(b"#" * 1_000_001, "too large", id="large"),
    ],
)
def test_bad_files(content, message, tmp_path):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        load_config(tmp_path / "bad.toml")


def test_missing_sources():
    with pytest.raises(ValueError, match="did you mean 'connect_four'"):
        load_config("conect_four")
    with pytest.raises(ValueError, match=r"cannot read missing\.toml"):
        load_config("missing.toml")


@pytest.mark.parametrize(
    ("words", "ignored"),
    [
        ("algorithm=ppo selfplay.simulations=9", True),
        ("algorithm=ppo selfplay.games=8", False),
        ("algorithm=python:my:Own selfplay.simulations=8", False),
        ("seed=1 options.mine=1", True),
        ("learner.loss=python:my:loss options.Mine=1", False),
        ("seed=1 actors=3", True),
        ("seed=1 opponents.pool_size=3", True),
    ],
)
def test_a_setting_that_has_no_effect_gets_a_warning(words, ignored, caplog, tmp_path):
    config = load_config("connect_four", parse_overrides(words.split()))
    assert (f"{words.split()[1].partition('=')[0]} has no effect" in caplog.text) == ignored
    (tmp_path / "config.toml").write_text(dump_config(config))
    assert load_config(tmp_path / "config.toml") == config


def test_a_start_need_not_agree_in_a_setting_that_its_network_does_not_read():
    game, shape = "four_by_four:teams", {"network.kind": "board_kinds", "network.width": 64}
    config = load_config(game, shape | {"start_from": "pretrained:2"})
    start = load_model("pretrained:2", game)
    assert config.network.candidates != start.config.candidates
    assert prepare(config)[0].value.weight.equal(start.value.weight)


def test_a_file_may_go_over_a_shipped_config(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text(
        'config = "Four-By-Four_Duel_Pretrained"\ngame = "four_by_four:teams"\niterations = 3'
    )
    config, base = load_config(file), load_config("four_by_four_duel_pretrained")
    assert (config.game, config.iterations, config.minutes) == ("four_by_four:teams", 3, None)
    assert (config.network.width, config.learner) == (base.network.width, base.learner)
    file.write_text('config = "mine.toml"')
    with pytest.raises(ValueError, match="unknown shipped config"):
        load_config(file)


@pytest.mark.parametrize(
    ("source", "key", "algorithm"),
    [
        ("four_by_four:duel", "selfplay.simulations", "alphazero"),
        ("four_by_four_teams", "learner.reuse", "alphazero"),
        ("connect_four", "ppo.epochs", "ppo"),
    ],
)
def test_a_key_of_the_other_algorithm_needs_its_name(source, key, algorithm):
    with pytest.raises(ValueError, match=f'sets {key}.*add algorithm="{algorithm}"'):
        load_config(source, {key: 3})
    assert settings_of(load_config(source, {key: 3, "algorithm": algorithm}))[key] == 3


def test_a_first_releases_run_is_repeated_from_its_config_as_it_was():
    stored = FIXTURES / "ppo_run_v1" / "config.toml"
    settings = settings_of(load_config(stored))
    written = flatten(tomllib.loads(stored.read_text("utf-8")))
    for key in [key for key in written if not key.startswith("versions.")]:
        assert settings[key] == written[key], key
    assert (settings["learner.optimiser"], settings["ppo.sampled"]) == ("adamw", 1)


def test_a_config_of_0_2_keeps_its_rule_for_muon_and_its_sampling():
    config = load_config(FIXTURES / "muon_run_v3" / "run" / "config.toml")
    assert (config.learner.muon_weights, config.ppo.sampled) == ("matrices", 0.5)


@pytest.mark.parametrize("algorithm", ["alphazero", "ppo"])
@pytest.mark.parametrize("name", GAMES)
def test_no_default_has_a_technique_that_shows_no_gain(name, algorithm):
    config = load_config(name, {"algorithm": algorithm})
    assert (config.ppo.sampled, config.selfplay.wandering, config.selfplay.easing) == (1, 0, 0)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "mine.toml").write_text(TEXT, "utf-8")
    assert load_config("~/mine.toml").network.width == 24


def test_a_copy_of_a_games_config_may_change_its_default_algorithm():
    config = load_config("four_by_four_duel", {"default_algorithm": "alphazero"})
    assert config == load_config("four_by_four_duel_alphazero")
