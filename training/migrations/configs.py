"""Settings as earlier releases stored them."""

from ...core.settings import Flat

# For each version of the format, the value in effect for a setting that was added after it.
_IMPLIED_VALUES: dict[int, Flat] = {
    1: {
        "learner.optimiser": "adamw",
        "learner.muon_weights": "matrices",
        "ppo.sampled": 1.0,
    },
}


def upgrade_settings(settings: Flat, version: int) -> Flat:
    """Return the settings that a run stored, with a value for each setting added since."""
    implied: Flat = {}
    for old_version in sorted(_IMPLIED_VALUES, reverse=True):
        if version <= old_version:
            implied |= _IMPLIED_VALUES[old_version]
    return implied | settings
