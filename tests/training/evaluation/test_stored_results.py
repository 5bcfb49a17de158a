"""The results that experiments of earlier releases stored."""

import json

import pytest

from fourfold.training.experiments.results import RESULTS_FILE, ExperimentResult

from ...helpers import FIXTURES

MEANS = ("against_baselines", "against_each_other", "mistakes", "scorecards")


@pytest.mark.parametrize(
    "file", sorted(FIXTURES.rglob(RESULTS_FILE)), ids=lambda file: file.parts[-3]
)
def test_means_over_seeds_are_written_back_as_they_were_stored(file, tmp_path):
    ExperimentResult.read(file.parent).write(tmp_path)
    stored = json.loads(file.read_bytes())
    written = json.loads((tmp_path / RESULTS_FILE).read_bytes())
    assert all(written[key] == stored.get(key, []) for key in MEANS)


def test_each_kind_of_mean_keeps_its_keys():
    shared = {"variant": "a", "interval": [0.1, 0.9], "by_seed": {"0": 0.25, "1": 0.75}}
    means = {
        "mistakes": [shared | {"rate": 0.5}],
        "scorecards": [shared | {"score": 0.5, "seen": ["minimax:2"]}],
    }
    result = ExperimentResult.model_validate({"name": "idea", "runs": {}} | means)
    assert (result.mistakes[0].rate, result.scorecards[0].score) == (0.5, 0.5)
    assert result.model_dump(mode="json").items() >= means.items()
