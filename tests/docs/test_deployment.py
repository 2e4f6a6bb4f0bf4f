"""The files in cluster/ and docker/, with the validators that need no engine."""

import json
import os
import re
import shlex
import subprocess
from functools import partial
from importlib.metadata import distribution

import jsonschema
import kubernetes_validate
import pytest
import yaml

from tests.servers import program
from tests.support import ROOT
from wordvec.workflow.file import read_workflow


def read(name):
    return yaml.safe_load((ROOT / "cluster" / name).read_text())


def test_the_vm_cluster_fits_rays_schema():
    schema = distribution("ray").locate_file("ray/autoscaler/ray-schema.json")
    jsonschema.validate(read("aws.yaml"), json.loads(schema.read_text()))


def nightly_pod():
    return read("nightly-cronjob.yaml")["spec"]["jobTemplate"]["spec"]["template"]["spec"]


@pytest.mark.parametrize(
    "command",
    [
        read("rayjob-cpu.yaml")["spec"]["entrypoint"],
        read("rayjob-gpu.yaml")["spec"]["entrypoint"],
        shlex.join(nightly_pod()["containers"][0]["command"]),
        re.search(r"bin/(wordvec .*) >>", (ROOT / "cluster/crontab").read_text())[1],
    ],
)
def test_each_command_names_a_valid_workflow(command):
    _, verb, path, *rest = shlex.split(command)
    overrides = [word for word in rest if not word.startswith("--address=")]
    assert verb in {"run", "submit"}
    assert read_workflow(ROOT / path.removeprefix("/opt/wordvec/"), overrides).input


def test_the_compose_stack_is_valid_and_published_on_loopback_only():
    command = [program("docker-compose"), "-f", ROOT / "docker/compose.yaml", "config"]
    secrets = {"RAY_AUTH_TOKEN": "a", "AWS_SECRET_ACCESS_KEY": "b"}
    stack = yaml.safe_load(subprocess.check_output(command, env=os.environ | secrets))
    ports = [port for service in stack["services"].values() for port in service.get("ports", ())]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 4


def test_the_dockerfile_passes_a_linter():
    command = [program("dockerfile-utils"), "lint", "--json", ROOT / "docker/Dockerfile"]
    assert json.loads(subprocess.check_output(command)) == []


def test_the_cron_job_and_every_pod_fit_the_kubernetes_schemas():
    validate = partial(kubernetes_validate.validate, desired_version="1.32", strict=True)
    validate(read("nightly-cronjob.yaml"))
    for resource in yaml.safe_load_all((ROOT / "cluster/search-deployment.yaml").read_text()):
        validate(resource)
    for name in ("raycluster-cpu.yaml", "raycluster-gpu.yaml"):
        spec = read(name)["spec"]
        for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"]):
            validate(
                {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}} | group["template"]
            )
