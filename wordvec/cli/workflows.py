"""The commands that take a whole workflow."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path
from shutil import which
from typing import TYPE_CHECKING

from wordvec.cli.flags import Parser
from wordvec.cli.results import Action, Result, hit_lines, neighbour_lines
from wordvec.storage.paths import local_path

if TYPE_CHECKING:
    from wordvec.workflow.settings import Workflow

_EXIT_ATTENTION = 3


def _add_workflow(parser: Parser) -> None:
    text = "A file, or the name of a ready workflow, such as site."
    parser.add_argument("workflow", metavar="WORKFLOW.yaml", help=text)
    text = "Overrides the file, such as input=docs or cbow.dim=300."
    parser.add_argument("overrides", nargs="*", default=[], metavar="KEY=VALUE", help=text)


def _workflow(args: Namespace) -> "Workflow":
    from wordvec.workflow.file import find_workflow, read_workflow

    return read_workflow(find_workflow(args.workflow), args.overrides)


def _run(workflow: "Workflow", *, purging: bool = False) -> Result:
    from wordvec.workflow.run import run_workflow

    finished, lines = run_workflow(workflow, purging=purging), []
    for query, hits in finished.answers.searches.items():
        lines += ["", f"search: {query}", *hit_lines(hits)]
    for word, neighbours in finished.answers.neighbours.items():
        lines += ["", f"similar: {word}", *neighbour_lines(neighbours)]
    must_be_clear = purging or (workflow.nightly and workflow.nightly.fail_on_attention)
    fails = must_be_clear and finished.summary["attention"]
    return Result(finished.summary, lines, _EXIT_ATTENTION if fails else 0)


def _program(name: str) -> str:
    """As the user can type it, also without activating the environment."""
    beside = Path(sys.executable).with_name(name)
    return name if which(name) == str(beside) or not beside.exists() else shlex.quote(str(beside))


def demo_command(parser: Parser) -> Action:
    text = "The folder for all results. Default: runs/demo."
    parser.add_argument("--workdir", default="runs/demo", type=local_path, metavar="DIR", help=text)

    def action(args: Namespace) -> Result:
        from wordvec.workflow.demo import demo_workflow

        summary, lines, _ = _run(demo_workflow(args.workdir))
        wordvec, vectors = _program("wordvec"), shlex.quote(str(args.workdir / "vectors"))
        store = shlex.quote(summary["tracking_uri"])
        next_steps = [
            f'{wordvec} search {vectors} "read a csv file"',
            f"{wordvec} similar {vectors} thread",
            f"MLFLOW_DISABLE_TELEMETRY=true {_program('mlflow')} ui --backend-store-uri {store}",
            f"{wordvec} run site input=YOUR_FOLDER",
        ]
        return Result(summary, [*lines, "", "Try next:", *(f"  {step}" for step in next_steps)])

    return action


def run_command(parser: Parser) -> Action:
    _add_workflow(parser)
    return lambda args: _run(_workflow(args))


def purge_command(parser: Parser) -> Action:
    _add_workflow(parser)
    return lambda args: _run(_workflow(args), purging=True)


def submit_command(parser: Parser) -> Action:
    _add_workflow(parser)
    parser.add_argument("--address", required=True, metavar="URL", help="The cluster's dashboard.")
    parser.add_argument("--detach", action="store_true", help="Return once the job is accepted.")

    def action(args: Namespace) -> Result:
        from wordvec.workflow.submit import submit

        job = submit(_workflow(args), args.address, detach=args.detach)
        return Result(job._asdict(), [job.id] if args.detach else [], job.exit_code)

    return action


def check_command(parser: Parser) -> Action:
    _add_workflow(parser)

    def action(args: Namespace) -> Result:
        from wordvec.workflow.check import check

        return Result({"checks": [summary.as_json() for summary in check(_workflow(args))]})

    return action


def rollback_command(parser: Parser) -> Action:
    _add_workflow(parser)

    def action(args: Namespace) -> Result:
        from wordvec.workflow.rollback import rollback

        return Result(rollback(_workflow(args)).as_json())

    return action
