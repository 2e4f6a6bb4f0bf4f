"""The keys of a workflow file."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from wordvec.cbow.settings import CbowSettings
from wordvec.collection.settings import EmbedSettings, MarkSettings, PrepareSettings
from wordvec.elmo.settings import ElmoSettings
from wordvec.errors import UserError
from wordvec.evaluation.settings import EvaluateSettings, GateSettings
from wordvec.reading.settings import ReadSettings
from wordvec.search.settings import SearchSettings
from wordvec.settings import Settings, Strings, checked_name
from wordvec.tuning.settings import TuneSettings


class EmbedStage(EmbedSettings):
    model: str | None = None
    """`cbow`, `elmo` or any MODEL. Default: the workflow's CBOW model, else its ELMo model."""
    input: Strings = ()
    """The documents to embed. Default: the workflow's input."""


class SearchStage(SearchSettings):
    queries: Strings = ()
    """Queries to answer from the new vectors."""
    words: Strings = ()
    """Words to list the neighbours of."""


class NightlySettings(GateSettings):
    replay: float = Field(0.1, ge=0, le=1)
    """The share of the champion's text that is trained on again beside the new text."""
    let_in: bool = False
    """Accept the text that earlier nights kept out."""
    from_scratch: bool = False
    """Train the candidate on all text instead of continuing the champion."""
    max_age_days: float = Field(30, ge=0)
    """A champion that is older is replaced by any candidate that is not worse."""
    keep_versions: int = Field(5, ge=1)
    """How many of the versions that these nights registered stay in MLflow, with their files."""
    keep_reports: int = Field(30, ge=1)
    """How many of these nights' reports stay in MLflow. Their figures always do."""
    prune_earlier: bool = False
    """Also count and delete what plain runs or releases before 0.3 logged under this name."""
    fail_on_attention: bool = False
    """Exit with status 3 if the night needs attention."""


class Workflow(Settings):
    """A stage runs if its section is there."""

    name: Annotated[str, AfterValidator(checked_name)] = "wordvec"
    """The MLflow experiment. Models are registered as `NAME-cbow` and `NAME-elmo`."""
    workdir: str | None = None
    """The folder or `s3://` prefix for all results. Default: `runs/NAME`."""
    input: Strings = ()
    """Files, folders, globs or `s3://` prefixes: the whole collection as it is now."""
    read: ReadSettings = ReadSettings()
    prepare: PrepareSettings = PrepareSettings()
    cbow: CbowSettings | None = None
    elmo: ElmoSettings | None = None
    tune: TuneSettings | None = None
    evaluate: EvaluateSettings | None = None
    nightly: NightlySettings | None = None
    embed: EmbedStage | None = None
    search: SearchStage | None = None

    @property
    def trained(self) -> dict[str, CbowSettings | ElmoSettings]:
        both = {"cbow": self.cbow, "elmo": self.elmo}
        return {kind: settings for kind, settings in both.items() if settings}

    @property
    def tuning(self) -> TuneSettings | None:
        """`tune`, for texts as long as those that `embed` stores."""
        tune, embed = self.tune, self.embed
        if tune and not tune.chunk_tokens and embed and embed.unit == "chunk":
            return tune.model_copy(update={"chunk_tokens": embed.chunk_tokens})
        return tune

    @property
    def folder(self) -> str:
        return self.workdir or f"runs/{self.name}"

    @property
    def embedded(self) -> str | None:
        """The kind or the MODEL that `embed` uses."""
        return (self.embed.model or next(iter(self.trained), None)) if self.embed else None

    @property
    def marks(self) -> dict[str, str]:
        """If `prepare` and `embed` read the same input, a column that either names serves both."""
        embed = self.embed
        if embed is None or embed.input not in {(), self.input}:
            return {}
        names = set(MarkSettings.model_fields)
        first, second = (
            s.model_dump(include=names, exclude_none=True) for s in (self.prepare, embed)
        )
        for name in first.keys() & second.keys():
            if first[name] != second[name]:
                raise UserError(f"prepare.{name} and embed.{name} differ; give only one of them.")
        return first | second

    @property
    def preparing(self) -> PrepareSettings:
        return self.prepare.model_copy(update=self.marks)

    @property
    def embedding(self) -> EmbedStage | None:
        """`embed`, with its input filled in."""
        if self.embed is None:
            return None
        return self.embed.model_copy(update=self.marks | {"input": self.embed.input or self.input})

    @model_validator(mode="after")
    def _stages_fit_together(self) -> Self:
        if not self.trained and not self.embedded:
            raise ValueError("nothing to do: add a cbow or elmo section, or set embed.model.")
        if self.embedded in {"cbow", "elmo"} - {*self.trained}:
            raise ValueError(f"embed.model is {self.embedded}, but there is no such section.")
        if self.search and self.search.queries and not self.embed:
            raise ValueError("search.queries needs an embed section.")
        embeds_its_one_model = [self.embedded] == [*self.trained]
        chooses_a_layer = self.embed is not None and self.embed.layer is not None
        if self.nightly and (chooses_a_layer or not embeds_its_one_model):
            raise ValueError(
                "nightly needs either a cbow or an elmo section, and an embed section without "
                "model and layer."
            )
        return self
