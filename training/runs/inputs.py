"""What a run's settings name: models and code. A run keeps copies, and a record of them."""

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
from ...core.source_code import MAIN_SCRIPT, Sources, current_sources, is_same_code
from ...core.storage import DamagedFileError, digest, write_atomically
from ...envs import Game, get_game
from ..config import TrainConfig
from ..config_files import named_code, settings_of

INPUTS_VERSION = 1
COPIES = 3  # Of an opponent's weights: as stored, as a network, and compiled.


class Inputs(NamedTuple):
    """Each was looked up once, so it stays what it was whatever happens to its file."""

    agents: dict[str, BoundName]
    code: Sources

    @staticmethod
    def of(config: TrainConfig, known: Mapping[str, BoundName]) -> "Inputs":
        """Look up all that `config` names, but for what is `known` already."""
        game, evaluation = get_game(config.game), config.evaluation
        names = [config.start_from, evaluation.opponent, *evaluation.final_opponents]
        others = [*config.opponents.agents, config.opponents.partner]
        agents = {
            str(name): bound
            for name in dict.fromkeys([*names, *others])
            if name and (bound := known.get(name) or _bind(name, game, name in others))
        }
        kinds = filter(is_allowed, network_code(agents))  # Any other is refused as it is loaded.
        return Inputs(agents, current_sources([*named_code(settings_of(config)), *kinds]))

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
    models = Inputs(dict(agents), {}).models().values()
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
    require_memory(f"the {len(members):,} networks of {name}", COPIES * size * len(members))
    bound += [cast(BoundName, bind_model(each, game)) for each in members[1:]]
    return BoundName.of(name, bound, name)


class RecordedModel(pydantic.BaseModel):
    source: str
    """Its name without any `@N`."""
    digest: Annotated[str, pydantic.Field(pattern="^[0-9a-f]+$")]


class Record(pydantic.BaseModel):
    """What a run has used from some iteration on."""

    iteration: int
    fourfold: str
    models: dict[str, RecordedModel]
    folders: dict[str, list[str]] = {}
    """The names among `models` that each stood for."""
    code: dict[str, str]
    """A digest for each file."""


class _Document(pydantic.BaseModel):
    version: int = INPUTS_VERSION
    records: list[Record] = []


class InputsFolder:
    """Its copies of code are for people to read. Fourfold never imports them."""

    def __init__(self, path: Path) -> None:
        self.path, self._file = path, path / "inputs.json"

    def records(self) -> list[Record]:
        """The oldest first. A run from before 0.2 has none."""
        if not self._file.exists():
            return []
        try:
            document = _Document.model_validate_json(self._file.read_bytes())
        except pydantic.ValidationError:
            raise DamagedFileError(f"{self._file} is damaged: {self._way_on()}") from None
        check_format(self._file, "inputs", document.version, INPUTS_VERSION)
        return document.records

    def agents(self) -> dict[str, BoundName]:
        """The run's own copies of the models that it names."""
        agents: dict[str, BoundName] = {}
        for record in self.records()[-1:]:
            try:
                for name, each in record.models.items():
                    model = Model.read(self._model_file(each.digest))
                    agents[name] = BoundName.of(name, model, each.source)
            except ValueError as error:
                raise ValueError(f"{error}: {self._way_on()}") from None
            for name, members in record.folders.items():
                agents[name] = BoundName.of(name, [agents[each] for each in members], name)
        return agents

    def edited_files(self, inputs: Inputs) -> list[str]:
        """Comments and layout do not count. Nor does the main script, which also holds the call."""
        edited = []
        for record in self.records()[-1:]:
            for name in sorted(record.code.keys() & inputs.code.keys() - {MAIN_SCRIPT}):
                text, copy = inputs.code[name], self.code_folder(record) / name
                if digest(text) != record.code[name] and not (
                    copy.exists() and is_same_code(text, copy.read_text("utf-8"))
                ):
                    edited.append(name)
        return edited

    def changed_models(self, inputs: Inputs) -> list[str]:
        changed = []
        for record in self.records()[-1:]:
            changed += [
                name for name, it in inputs.folders().items() if record.folders.get(name, it) != it
            ]
            changed += [
                name
                for name, model in inputs.models().items()
                if name in record.models and record.models[name].digest != model.digest
            ]
        return changed

    def code_folder(self, record: Record) -> Path:
        return self.path / f"code-{digest(str(sorted(record.code.items())))}"

    def write(self, inputs: Inputs, iteration: int) -> None:
        """Keep what the run uses from `iteration` on, unless that is what it had."""
        members = inputs.members()
        record = Record(
            iteration=iteration,
            fourfold=metadata.version("fourfold"),
            models={
                name: RecordedModel(source=members[name].source, digest=model.digest)
                for name, model in inputs.models().items()
            },
            folders=inputs.folders(),
            code={name: digest(text) for name, text in inputs.code.items()},
        )
        records = self.records()
        if records and records[-1].model_copy(update={"iteration": iteration}) == record:
            return
        self.path.mkdir(exist_ok=True)
        for model in inputs.models().values():
            if not (file := self._model_file(model.digest)).exists():
                model.write(file)
        for name, text in inputs.code.items():
            (file := self.code_folder(record) / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(file, text)
        earlier = [each for each in records if each.iteration < iteration]
        write_atomically(
            self._file, _Document(records=[*earlier, record]).model_dump_json(indent=1)
        )

    def _model_file(self, digest: str) -> Path:
        return self.path / f"{digest}.safetensors"

    def _way_on(self) -> str:
        return f"delete {self.path}, and the run takes what its settings name now"
