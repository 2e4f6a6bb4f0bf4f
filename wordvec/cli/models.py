"""The commands that use a model in this process, without Ray."""

from argparse import Namespace
from typing import get_args

from wordvec.cli.flags import Parser, add_flags, settings_of
from wordvec.cli.jobs import add_out, add_register, made
from wordvec.cli.results import MODEL_HELP, Action, Result, hit_lines, neighbour_lines
from wordvec.errors import UserError
from wordvec.evaluation.settings import EvaluateSettings
from wordvec.models.settings import ExportFormat, ExportSettings, ImportSettings
from wordvec.search.settings import SearchSettings, TopSettings, where_of
from wordvec.serving.settings import ServeSettings
from wordvec.storage.paths import local_path


def evaluate_command(parser: Parser) -> Action:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    add_flags(parser, EvaluateSettings)
    add_register(parser)

    def action(args: Namespace) -> Result:
        from wordvec.api import find_model
        from wordvec.evaluation.report import Evaluation
        from wordvec.jobs.evaluate import evaluate
        from wordvec.jobs.register import record

        model = find_model(args.model).model
        if not (evaluation := Evaluation(settings_of(args, EvaluateSettings))).tests:
            raise UserError("name a test, such as --analogy FILE or --retrieval DIR.")
        report, summary = evaluate(model, evaluation)
        if args.register:
            record(args.register, model, report.metrics)
        lines = [f"{value:10.4f}  {name}" for name, value in report.metrics.items()]
        return Result(summary.as_json(), lines)

    return action


def search_command(parser: Parser) -> Action:
    parser.add_argument("vectors", metavar="VECTORS", help="A folder that `embed` wrote.")
    parser.add_argument("query", metavar="QUERY", nargs="?")
    text = "In place of a query: find the documents most like the one with this id."
    parser.add_argument("--like", metavar="ID", help=text)
    add_flags(parser, SearchSettings)

    def action(args: Namespace) -> Result:
        from wordvec.search.searcher import Searcher
        from wordvec.shown import say

        if (args.query is None) == (args.like is None):
            parser.error("give either a QUERY or --like ID")
        settings = settings_of(args, SearchSettings)
        searcher, where = Searcher(args.vectors), where_of(settings.where)
        if args.like is not None:
            hits, asked = (
                searcher.more_like(args.like, settings.top, where=where),
                {"like": args.like},
            )
        else:
            hits = searcher.search(args.query, settings.top, where=where, hybrid=settings.hybrid)
            asked = {"query": args.query, "searched": hits.searched}
            if hits.searched != args.query:
                say(f"search: showing results for: {hits.searched}")
        if not hits and (where or args.like is not None):
            say("search: no hits")
        elif not hits:
            say("search: no hits; no word of the query is in the collection or the model")
        return Result(asked | {"results": [hit.as_json() for hit in hits]}, hit_lines(hits))

    return action


def serve_command(parser: Parser) -> Action:
    parser.add_argument("vectors", metavar="VECTORS", help="A folder that `embed` wrote.")
    add_flags(parser, ServeSettings)

    def action(args: Namespace) -> Result:
        from wordvec.serving.server import serve

        serve(args.vectors, settings_of(args, ServeSettings))
        return Result({"status": "stopped"})

    return action


def similar_command(parser: Parser) -> Action:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("word", metavar="WORD")
    add_flags(parser, TopSettings)

    def action(args: Namespace) -> Result:
        from wordvec.api import load

        top = settings_of(args, TopSettings).top
        neighbours = load(args.model).most_similar(args.word, top)
        results = [neighbour._asdict() for neighbour in neighbours]
        return Result({"word": args.word, "results": results}, neighbour_lines(neighbours))

    return action


def export_command(parser: Parser) -> Action:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--format", required=True, choices=get_args(ExportFormat))
    text = "A new file; a new folder for elmo-hdf5 and projector."
    parser.add_argument("--out", required=True, type=local_path, metavar="PATH", help=text)
    add_flags(parser, ExportSettings)

    def action(args: Namespace) -> Result:
        from wordvec.api import find_model
        from wordvec.jobs.stage import Stage
        from wordvec.models.exchange import export_model

        stage = Stage("export", args.out)
        min_count = settings_of(args, ExportSettings).min_count
        rare = export_model(find_model(args.model).model, args.format, args.out, min_count)
        note = f"; {rare:,} rare words left out (--min-count 1 keeps all)" if rare else ""
        summary = stage.end("done", f"{args.out}{note}", format=args.format, left_out=rare)
        return Result(summary.as_json())

    return action


def import_command(parser: Parser) -> Action:
    text = "A word2vec, GloVe or fastText file, also in an archive; a projector or ELMo folder."
    parser.add_argument("path", metavar="PATH", type=local_path, help=text)
    add_out(parser, "MODEL")
    add_flags(parser, ImportSettings)
    add_register(parser)

    def action(args: Namespace) -> Result:
        from wordvec.jobs.stage import Stage
        from wordvec.models.exchange import import_model

        stage = Stage("import", args.out)
        model = import_model(args.path, args.out, settings_of(args, ImportSettings))
        manifest = model.manifest
        facts = {"kind": manifest.kind, "model_id": manifest.id, "metrics": manifest.metrics}
        note = f"a model of kind {manifest.kind}"
        if cut := manifest.metrics.get("cut_words"):
            note += f"; {cut:,.0f} left out as their words end inside a character"
        return made(args, model, stage.end("done", note, **facts))

    return action
