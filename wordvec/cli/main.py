"""The `wordvec` command: choose the subcommand, run it, and print its result or its one error."""

import json
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from wordvec.errors import FORESEEN, OutageError, UserError, is_passing, suggestion
from wordvec.shown import printable, without_credentials

_EXIT_CRASH, _EXIT_MISTAKE, _EXIT_INTERRUPTED = 1, 2, 130
_EXIT_OUTAGE = 75  # what sysexits.h calls a temporary failure

COMMANDS = {
    "demo": ("workflows", "Run everything on the docstrings of Python's standard library."),
    "run": ("workflows", "Run a workflow file. A second run skips what is finished."),
    "submit": ("workflows", "Run a workflow file as a job on a Ray cluster."),
    "check": (
        "workflows",
        "Try a workflow's storage, MLflow, workers and stages.",
    ),
    "rollback": ("workflows", "Publish a workflow's previous model again."),
    "purge": ("workflows", "Run a workflow, and delete all that it kept of earlier documents."),
    "prepare": ("jobs", "Tokenize documents into a corpus."),
    "train cbow": ("jobs", "Train word vectors on a corpus."),
    "train elmo": ("jobs", "Train contextual vectors on a corpus."),
    "tune": ("jobs", "Make a model search a corpus better; labels are optional."),
    "embed": ("jobs", "Write the vectors of a collection; later runs do only what changed."),
    "evaluate": ("models", "Measure a model."),
    "search": ("models", "Find the documents that answer a query."),
    "serve": ("models", "Answer searches over HTTP, with a search page."),
    "similar": ("models", "List the words nearest to a word."),
    "export": ("models", "Write a model in another tool's format."),
    "import": ("models", "Make a model from word2vec, GloVe or ELMo files."),
}


def _overview() -> str:
    lines = (f"  {name:<12}{about}" for name, (_, about) in COMMANDS.items())
    ending = "`wordvec COMMAND --help` lists a command's flags."
    return "\n".join(["usage: wordvec COMMAND ...", "", *lines, "", ending])


def _run(words: list[str]) -> int:
    if words == ["--version"]:
        from importlib.metadata import version

        print(f"wordvec {version('wordvec')}")
        return 0
    if words in ([], ["-h"], ["--help"], ["train", "-h"], ["train", "--help"]):
        print(_overview())
        return 0
    length = 2 if words[0] == "train" else 1
    if (name := " ".join(words[:length])) not in COMMANDS:
        raise UserError(f"unknown command '{name}'. {suggestion(name, COMMANDS)}")

    from wordvec.cli.flags import Parser

    module, about = COMMANDS[name]
    parser = Parser(prog=f"wordvec {name}", description=about)
    declare = getattr(import_module(f"wordvec.cli.{module}"), f"{name.replace(' ', '_')}_command")
    action = declare(parser)
    parser.add_argument("--json", action="store_true", help="Print one JSON summary.")
    args = parser.parse(words[length:])
    out, sys.stdout = sys.stdout, sys.stderr  # Ray prints its cluster's events until the very end
    result = action(args)
    if args.json:
        escaped = not out.encoding.lower().startswith("utf")
        lines = [json.dumps(result.summary, ensure_ascii=escaped, default=str)]
    else:
        lines = result.lines
    if lines:
        print("\n".join(map(printable, lines)), file=out, flush=True)
    return int(result.exit_code)


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(list(sys.argv[1:] if words is None else words))
    except BrokenPipeError:  # such as `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 0
    except FORESEEN as error:
        _complain(str(error))
        is_outage = isinstance(error, OutageError) or is_passing(error)
        return _EXIT_OUTAGE if is_outage else _EXIT_MISTAKE
    except KeyboardInterrupt:
        _complain("interrupted; run the command again to resume.")
        return _EXIT_INTERRUPTED
    except ModuleNotFoundError as error:
        _complain(
            f"this needs the module {error.name}, which is not installed. The light install only "
            "searches and serves CBOW collections; `pip install PATH` gives all of wordvec."
        )
        return _EXIT_MISTAKE
    except Exception:
        from wordvec.jobs.runtime import keep_logs

        for line in without_credentials(traceback.format_exc()).rstrip().split("\n"):
            print(printable(line), file=sys.stderr)
        if logs := keep_logs():
            _complain(f"Ray's logs are in {logs}")
        return _EXIT_CRASH


def _complain(message: str) -> None:
    print(f"wordvec: {printable(message)}", file=sys.stderr)
