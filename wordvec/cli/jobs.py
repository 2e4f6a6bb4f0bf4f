"""The commands that run one job on Ray."""

from argparse import Namespace
from typing import TYPE_CHECKING

from wordvec.cbow.settings import CbowSettings
from wordvec.cli.flags import Parser, add_flags, settings_of
from wordvec.cli.results import MODEL_HELP, Action, Result
from wordvec.collection.settings import EmbedSettings, PrepareSettings
from wordvec.elmo.settings import ElmoSettings
from wordvec.errors import UserError
from wordvec.reading.settings import ReadSettings
from wordvec.settings import checked_name
from wordvec.storage.paths import locate
from wordvec.tuning.settings import TuneSettings

if TYPE_CHECKING:
    from wordvec.jobs.stage import Summary
    from wordvec.storage.model_folder import ModelFolder


def _name(text: str) -> str:
    try:
        return checked_name(text)
    except UserError as error:
        raise UserError(f"--register: {error}") from None


def add_register(parser: Parser) -> None:
    text = "Log to MLflow, and register the model under this name."
    parser.add_argument("--register", metavar="NAME", type=_name, help=text)


def add_out(parser: Parser, what: str) -> None:
    text = f"The folder for the {what.lower()}."
    parser.add_argument("--out", required=True, type=locate, metavar=what, help=text)


def _add_inputs(parser: Parser) -> None:
    text = "A file, folder, glob or s3:// prefix."
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=text)


def made(args: Namespace, model: "ModelFolder", summary: "Summary") -> Result:
    if not args.register:
        return Result(summary.as_json())
    from wordvec.jobs.register import record

    return Result(summary.as_json() | {"registered": record(args.register, model)})


def prepare_command(parser: Parser) -> Action:
    _add_inputs(parser)
    add_out(parser, "CORPUS")
    add_flags(parser, PrepareSettings, ReadSettings)

    def action(args: Namespace) -> Result:
        from wordvec.jobs.prepare import prepare
        from wordvec.reading.inputs import Inputs

        reading, settings = settings_of(args, ReadSettings), settings_of(args, PrepareSettings)
        inputs = Inputs.find(args.inputs, reading, args.out)
        return Result(prepare(inputs, args.out, settings)[1].as_json())

    return action


def _train_command(parser: Parser, kind: type[CbowSettings] | type[ElmoSettings]) -> Action:
    parser.add_argument("corpus", metavar="CORPUS", help="A folder that `prepare` wrote.")
    add_out(parser, "MODEL")
    add_flags(parser, kind)
    add_register(parser)

    def action(args: Namespace) -> Result:
        from wordvec.corpus.corpus import Corpus
        from wordvec.jobs.train import train

        settings: CbowSettings | ElmoSettings = settings_of(args, kind)
        return made(args, *train(Corpus.open(args.corpus), args.out, settings))

    return action


def train_cbow_command(parser: Parser) -> Action:
    return _train_command(parser, CbowSettings)


def train_elmo_command(parser: Parser) -> Action:
    return _train_command(parser, ElmoSettings)


def tune_command(parser: Parser) -> Action:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("corpus", metavar="CORPUS", help="The documents that will be searched.")
    add_out(parser, "MODEL")
    add_flags(parser, TuneSettings)
    add_register(parser)

    def action(args: Namespace) -> Result:
        from wordvec.api import find_model
        from wordvec.corpus.corpus import Corpus
        from wordvec.jobs.train import tune

        settings, model = settings_of(args, TuneSettings), find_model(args.model).model
        return made(args, *tune(model, Corpus.open(args.corpus), args.out, settings))

    return action


def embed_command(parser: Parser) -> Action:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    _add_inputs(parser)
    add_out(parser, "VECTORS")
    add_flags(parser, EmbedSettings, ReadSettings)

    def action(args: Namespace) -> Result:
        from wordvec.api import find_model
        from wordvec.jobs.embed import embed
        from wordvec.reading.inputs import Inputs

        reading, settings = settings_of(args, ReadSettings), settings_of(args, EmbedSettings)
        model = find_model(args.model)
        _, summary = embed(model, Inputs.find(args.inputs, reading, args.out), args.out, settings)
        return Result(summary.as_json())

    return action
