"""The files in cluster/ and docker/, with the validators that need no engine."""

import json
import lzma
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
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)

from tests.servers import program
from tests.support import ROOT, outside_data
from wordvec.jobs.node_types import nodes_in
from wordvec.jobs.placement import Capacity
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
    built = [service["image"] for service in stack["services"].values() if "build" in service]
    assert len(built) == len(set(built))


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


def closed(schema):
    """Kubernetes drops a field that its definition lacks; here it is an error."""
    if isinstance(schema, dict):
        schema = {key: closed(value) for key, value in schema.items()}
        if schema.get("type") == "object" and "properties" in schema:
            schema.setdefault("additionalProperties", False)
    return schema


@pytest.mark.parametrize("release", ["1.5.1", "1.7.0"])
@pytest.mark.parametrize("kind", ["raycluster", "rayjob"])
def test_the_kuberay_files_fit_its_definitions(kind, release):
    packed = outside_data(f"kuberay/{kind}s-v{release}.yaml.xz").read_bytes()
    versions = yaml.load(lzma.decompress(packed), yaml.CSafeLoader)["spec"]["versions"]
    (schema,) = (v["schema"]["openAPIV3Schema"] for v in versions if v["name"] == "v1")
    validator = jsonschema.Draft4Validator(closed(schema))
    for device in ("cpu", "gpu"):
        resource = read(f"{kind}-{device}.yaml")
        validator.validate(resource)
        assert not validator.is_valid(resource | {"spec": resource["spec"] | {"misspelt": 1}})


def test_the_shipped_clusters_are_planned_from_their_node_types():
    assert Capacity.of(nodes_in(read("aws.yaml"))) == Capacity(128, 0, (16,) * 8)
    cluster = read("raycluster-gpu.yaml")
    cluster["metadata"]["namespace"] = "default"
    config = _derive_autoscaling_config_from_ray_cr(cluster)
    assert Capacity.of(nodes_in(config)) == Capacity(64, 8, (32, 32))
