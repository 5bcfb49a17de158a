"""A run's inputs: the models and the code that its settings name.

A run looks each up once, and keeps copies and a record of them in its `inputs` folder.
"""

from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Annotated, NamedTuple, cast

import pydantic

from ...agents.models import find_model
from ...agents.networks.model_file import Model
from ...agents.populations import members_of
from ...agents.pretrained import SHIPPED_NAMES
from ...agents.registry import BoundName, names_a_model, split_search
from ...core.checks import check_format, normalise
from ...core.import_paths import is_allowed
from ...core.memory import require_memory
from ...core.storage import DamagedFileError, digest, write_atomically
from ...core.user_code import UserCode
from ...envs import Game, get_game
from ..config import AGENT_SETTINGS, OPPONENT_SETTINGS, TrainConfig
from ..config_files import named_code, settings_of

INPUTS_VERSION = 2
COPIES_IN_MEMORY = 3  # An opponent's weights are held as stored, as a network, and compiled.


class Inputs(NamedTuple):
    """The agents and the code that a config names. They stay the same if their files change."""

    agents: dict[str, BoundName]
    code: UserCode

    @staticmethod
    def of(config: TrainConfig, known: Mapping[str, BoundName]) -> "Inputs":
        """Look up all that `config` names, but for the agents that are `known` already."""
        game = get_game(config.game)
        settings = settings_of(config)
        agents = {}
        for key in AGENT_SETTINGS:
            value = settings.get(key, [])
            for name in value if isinstance(value, list) else [value]:
                bound = agents.get(name) or known.get(name)
                bound = bound or _bind(name, game, may_be_many=key in OPPONENT_SETTINGS)
                if bound:
                    agents[name] = bound

        # A network that the user has not allowed is refused as it is loaded.
        networks = [name for name in network_code(agents) if is_allowed(name)]
        return Inputs(agents, UserCode.read([*named_code(settings), *networks]))

    def bind(self, config: TrainConfig) -> TrainConfig:
        """`config`, with names that stand for these agents, also in another process."""

        def bound(section: pydantic.BaseModel, *keys: str) -> dict[str, object]:
            return {
                key: [self.agents.get(each, each) for each in value]
                if isinstance(value := getattr(section, key), list)
                else self.agents.get(value, value)
                for key in keys
            }

        sections = {
            name: (section := getattr(config, name)).model_copy(update=bound(section, *keys))
            for name, keys in (
                ("opponents", ("agents", "partner")),
                ("evaluation", ("opponent", "final_opponents")),
            )
        }
        return config.model_copy(update=sections | bound(config, "start_from"))

    def members(self) -> dict[str, BoundName]:
        """With each folder's networks in its place."""
        return {str(each): each for it in self.agents.values() for each in members_of(it)}

    def models(self) -> dict[str, Model]:
        named = self.members().items()
        return {name: it.target for name, it in named if isinstance(it.target, Model)}

    def folders(self) -> dict[str, list[str]]:
        named = self.agents.items()
        return {name: [*map(str, it.target)] for name, it in named if isinstance(it.target, list)}


def network_code(agents: Mapping[str, BoundName]) -> list[str]:
    """The `python:` networks of some models."""
    models = Inputs(dict(agents), UserCode([], {})).models().values()
    return named_code({"kinds": [each.header["network"]["kind"] for each in models]})


def bind_model(name: str, game: Game) -> BoundName | None:
    """None if it is no model. If it is nothing else either, `make_agent` will say so."""
    source = split_search(name)[0]
    if names_a_model(source) and (normalise(source) in SHIPPED_NAMES or Path(source).exists()):
        return BoundName.of(name, find_model(source, game).without_extras(), source)
    return None


def _bind(name: str, game: Game, may_be_many: bool) -> BoundName | None:
    if not may_be_many or (members := members_of(name)) == [name]:
        return bind_model(name, game)
    bound = [cast(BoundName, bind_model(members[0], game))]
    size = sum(each.nbytes for each in cast(Model, bound[0].target).arrays.values())
    needed = COPIES_IN_MEMORY * size * len(members)
    require_memory(f"the {len(members):,} networks of {name}", needed)
    bound += [cast(BoundName, bind_model(each, game)) for each in members[1:]]
    return BoundName.of(name, bound, name)


class RecordedModel(pydantic.BaseModel):
    """A model that a run has used."""

    source: str
    """Its name without any `@N`."""
    digest: Annotated[str, pydantic.Field(pattern="^[0-9a-f]+$")]


class Record(pydantic.BaseModel):
    """What a run has used from some iteration on."""

    iteration: int
    fourfold: str
    models: dict[str, RecordedModel]
    folders: dict[str, list[str]] = {}
    """For each folder of networks, the names among `models` that it stood for."""
    code: dict[str, str]
    """A digest for each source file."""
    code_names: list[str] | None = None
    """The `python:` names that those files are behind. Version 1 lacks them."""


class _Document(pydantic.BaseModel):
    version: int = INPUTS_VERSION
    records: list[Record] = []


class InputsFolder:
    """A run's `inputs` folder. Its copies of code are for people, and are never imported."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path / "inputs.json"

    def records(self) -> list[Record]:
        """Return the records, the oldest first. A run from before 0.2 has none."""
        if not self._file.exists():
            return []
        try:
            document = _Document.model_validate_json(self._file.read_bytes())
        except pydantic.ValidationError:
            raise DamagedFileError(f"{self._file} is damaged: {self._remedy()}") from None
        check_format(self._file, "inputs", document.version, INPUTS_VERSION)
        return document.records

    def latest_record(self) -> Record:
        """Return the record that is in force, or an empty one if there is none."""
        records = self.records()
        return records[-1] if records else Record(iteration=0, fourfold="", models={}, code={})

    def agents(self) -> dict[str, BoundName]:
        """Return the run's own copies of the models that it names."""
        record = self.latest_record()
        agents: dict[str, BoundName] = {}
        for name, recorded in record.models.items():
            try:
                model = Model.read(self._model_file(recorded.digest))
            except ValueError as error:
                raise ValueError(f"{error}: {self._remedy()}") from None
            agents[name] = BoundName.of(name, model, recorded.source)
        for name, members in record.folders.items():
            agents[name] = BoundName.of(name, [agents[member] for member in members], name)
        return agents

    def edited_files(self, code: UserCode) -> list[str]:
        """Return the files that were edited, added or removed. Comments and layout do not count."""
        record = self.latest_record()
        texts = code.texts()
        # Files also come and go when the user names other code, and that is no edit.
        edited = texts.keys() ^ record.code.keys() if code.names == record.code_names else set()
        for name in texts.keys() & record.code.keys():
            if digest(texts[name]) != record.code[name]:
                copy = self.code_folder(record) / name
                if not (copy.exists() and code.is_same_code(name, copy.read_text("utf-8"))):
                    edited.add(name)
        return sorted(edited)

    def describe_edits(self, code: UserCode) -> str | None:
        """Return a sentence that names the `edited_files`, or None if there are none."""
        edited = self.edited_files(code)
        if not edited:
            return None
        return (
            f"{', '.join(edited)} changed since {self.path.parent} began, whose own copy of the "
            f"code is in {self.code_folder(self.latest_record())}"
        )

    def changed_models(self, inputs: Inputs) -> list[str]:
        """Return the names that no longer stand for the models that the run recorded."""
        record = self.latest_record()
        changed = []
        for name, members in inputs.folders().items():
            if name in record.folders and record.folders[name] != members:
                changed.append(name)
        for name, model in inputs.models().items():
            if name in record.models and record.models[name].digest != model.digest:
                changed.append(name)
        return changed

    def code_folder(self, record: Record) -> Path:
        """Return the folder with the copies of a record's source files."""
        return self.path / f"code-{digest(str(sorted(record.code.items())))}"

    def write(self, inputs: Inputs, iteration: int) -> None:
        """Keep what the run uses from `iteration` on, unless that is what it already had."""
        members = inputs.members()
        models = inputs.models()
        texts = inputs.code.texts()
        record = Record(
            iteration=iteration,
            fourfold=metadata.version("fourfold"),
            models={
                name: RecordedModel(source=members[name].source, digest=model.digest)
                for name, model in models.items()
            },
            folders=inputs.folders(),
            code={name: digest(text) for name, text in texts.items()},
            code_names=inputs.code.names,
        )
        if self.latest_record().model_copy(update={"iteration": iteration}) == record:
            return

        self.path.mkdir(exist_ok=True)
        for model in models.values():
            file = self._model_file(model.digest)
            if not file.exists():
                model.write(file)
        for name, text in texts.items():
            file = self.code_folder(record) / name
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, text)

        # The record goes last, so that it never names a copy that is missing.
        earlier = [old for old in self.records() if old.iteration < iteration]
        document = _Document(records=[*earlier, record])
        write_atomically(self._file, document.model_dump_json(indent=1))

    def _model_file(self, digest: str) -> Path:
        return self.path / f"{digest}.safetensors"

    def _remedy(self) -> str:
        return f"delete {self.path}, and the run takes what its settings name now"
