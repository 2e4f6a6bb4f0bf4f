"""Ray's fake autoscaler on loopback. Its head has no cores, and no worker is up at first."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.servers import free_ports, serving
from tests.support import ROOT

CONFIG = {
    "cluster_name": "fake",
    "max_workers": 1,
    "provider": {
        "type": "fake_multinode",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    },
    "auth": {},
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "worker": {
            "resources": {"CPU": 2, "object_store_memory": 100 << 20},
            "node_config": {},
            "min_workers": 0,
            "max_workers": 1,
        },
    },
    "file_mounts": {},
    "cluster_synced_files": [],
    **{
        f"{kind}_commands": [] for kind in ("initialization", "setup", "head_setup", "worker_setup")
    },
    **{f"{kind}_start_ray_commands": [] for kind in ("head", "worker")},
    "idle_timeout_minutes": 5,
}
PLAN_AND_TRAIN = """
import sys
from wordvec.cli.main import main
from wordvec.jobs.placement import find_workers
from wordvec.training.settings import Placement

print(find_workers(Placement()), sys.modules["ray"].cluster_resources().get("CPU", 0))
sys.exit(main(["train", "cbow", *sys.argv[1:], "--dim", "16", "--epochs", "2"]))
"""


@pytest.fixture
def environment():
    (port,) = free_ports(1)
    address = f"127.0.0.1:{port}"
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # socket paths must be short
        config = CONFIG | {"provider": CONFIG["provider"] | {"gcs_address": address}}
        Path(name, "config.yaml").write_text(json.dumps(config))
        Path(name, "ray_bootstrap_config.yaml").write_text("{}")  # or it asks cloud metadata
        environment = os.environ | {
            "HOME": name,
            "RAY_TMPDIR": name,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_GRAFANA_HOST": "DISABLED",
            "RAY_PROMETHEUS_HOST": "DISABLED",
            "RAY_FAKE_CLUSTER": "1",
            "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        }
        command = [Path(sys.executable).with_name("ray"), "start", "--head", "--block"]
        command += [f"--port={port}", "--num-cpus=0", "--include-dashboard=false"]
        command += [
            f"--autoscaling-config={name}/config.yaml",
            f"--object-store-memory={100 << 20}",
        ]
        command += ["--dashboard-agent-listen-port=0"]
        with serving(command, Path(name, "ray/ray_current_cluster").read_text, env=environment):
            yield environment | {"RAY_ADDRESS": address}


def test_a_cluster_with_no_worker_up_is_planned_from_its_node_types(environment, corpus, tmp_path):
    command = [sys.executable, "-c", PLAN_AND_TRAIN, corpus.folder, "--out", tmp_path / "model"]
    done = subprocess.run(
        command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    assert "Workers(device='cpu', count=1, threads=2, cpus=2) 0" in done.stdout
