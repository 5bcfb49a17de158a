"""The versions of model files, and what must be worked out for an older one.

Version 2 added `reward`, and more kinds of network and settings. Version 3 added further heads.
Neither needs a migration, since a header leaves out whatever has its default.
"""

from typing import Any

from ...core.checks import normalise

MODEL_VERSION = 3


def seen_before_0_2(header: dict[str, Any]) -> frozenset[str]:
    """Return whom a model with no `seen` in its header has met, by the names in its config."""
    config = (header.get("training") or {}).get("config", {})
    opponents = config.get("opponents", {})
    names = [config.get("start_from"), opponents.get("partner"), *opponents.get("agents", [])]

    pretrained = "pretrained:1" if header.get("version") == 1 else "pretrained:2"
    seen = set()
    for name in filter(None, names):
        without_search = normalise(name).partition("@")[0]
        seen.add(pretrained if without_search == "pretrained" else without_search)
    return frozenset(seen)
