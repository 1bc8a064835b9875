"""A study's plan, as its TOML file gives it."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, model_validator

from spatial_memory.answers import Convention
from spatial_memory.settings.options import Prices, ProtocolName

Labels = Annotated[list[str], Field(min_length=1)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Choices(_Table):
    """Options of `sma run`. An arm's come first, then a data set's, then a model's, then the plan's."""

    reflector: str | None = None  # this and the judge are labels of the plan's models
    judge: str | None = None
    verifier: str | None = None
    lag: PositiveInt | None = None
    prompt: str | None = None
    temperature: float | None = None
    top_p: float | None = None
    repetition_penalty: float | None = None
    presence_penalty: float | None = None
    max_tokens: PositiveInt | None = None
    thinking: bool | None = None
    points: Convention | None = None

    def choices(self) -> dict[str, Any]:
        return self.model_dump(include=set(Choices.model_fields), exclude_none=True)


class Shared(Choices):
    protocol: ProtocolName = "default"
    passes: PositiveInt | None = None  # for the methods that take more than one
    embedder: str | None = None
    embedder_url: str | None = None
    concurrency: int | None = None
    timeout: float | None = None
    budget: int | None = None
    max_cost: float | None = None
    price: Prices | None = None
    reflector_price: Prices | None = None


class ModelEntry(Choices):
    name: str
    url: str | None = None


class DataEntry(Choices):
    source: str | None = None  # as DATA of `sma run`
    scenes: PositiveInt | None = None  # or this many generated questions
    limit: PositiveInt | None = None
    folds: PositiveInt | None = None
    test_share: float | None = None

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if (self.source is None) == (self.scenes is None):
            raise ValueError("give either source or scenes")
        return self


class Origin(_Table):
    """Where a transferred bank is learned. What is left out is the same as where it is tested."""

    model: str | None = None
    data: str | None = None

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not (self.model or self.data):
            raise ValueError("name the model or the data that the bank is learned with")
        return self


class ArmEntry(Choices):
    method: str
    set: dict[str, Any] = {}
    tactics: list[str] | None = None
    model: str | None = None  # answers in place of the experiment's models
    bank: Origin | None = None


class Sweep(_Table):
    arm: str
    setting: str
    values: Annotated[list[float], Field(min_length=1)]


class Experiment(_Table):
    title: str | None = None
    models: Labels | None = None  # None: all of the plan's
    data: Labels | None = None
    arms: list[str] = []
    sweep: Sweep | None = None
    controls: dict[str, list[str]] = {}  # by arm
    against: list[str] | None = None  # None: no memory, and sma if it is among the arms
    curve: bool = False
    growth: bool = False
    diagnostics: bool = False

    @model_validator(mode="after")
    def _has_a_row(self) -> Self:
        if not (self.arms or self.sweep):
            raise ValueError("give arms or a sweep")
        return self


def _or_text(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class StudyPlan(_Table):
    title: str = "Study"
    description: str = ""
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)] = [0]
    settings: Shared = Shared()
    models: Annotated[dict[str, Annotated[ModelEntry, _or_text("name")]], Field(min_length=1)]
    data: Annotated[dict[str, Annotated[DataEntry, _or_text("source")]], Field(min_length=1)]
    arms: dict[str, ArmEntry] = {}
    experiments: Annotated[dict[str, Experiment], Field(min_length=1)]
