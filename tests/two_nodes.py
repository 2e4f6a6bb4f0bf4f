"""A Ray cluster of two nodes on loopback: `python -m tests.two_nodes FOLDER DASHBOARD_PORT`.

It writes its address to FOLDER/address. SIGUSR1 removes the second node.
"""

import os
import signal
import sys
from pathlib import Path

folder, port = Path(sys.argv[1]), int(sys.argv[2])
(folder / "ray_bootstrap_config.yaml").write_text("{}")  # or the dashboard asks cloud metadata
(folder / "ray").mkdir()
os.environ.update(
    HOME=str(folder),
    RAY_TMPDIR=str(folder),
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="disabled",
    RAY_GRAFANA_HOST="DISABLED",
    RAY_PROMETHEUS_HOST="DISABLED",
    GLOO_SOCKET_IFNAME="lo",
)

from ray.cluster_utils import Cluster  # noqa: E402

cluster = Cluster()
node = {"num_cpus": 1, "object_store_memory": 100 << 20, "dashboard_agent_listen_port": 0}
cluster.add_node(temp_dir=str(folder / "a"), include_dashboard=True, dashboard_port=port, **node)
second = cluster.add_node(temp_dir=str(folder / "b"), **node)
signal.signal(signal.SIGUSR1, lambda *_: cluster.remove_node(second, allow_graceful=False))
for name in "ab":  # or a job takes any Ray that runs on this machine for its own
    (folder / name / "ray_current_cluster").write_text(cluster.address)
(folder / "address").write_text(cluster.address)
while True:
    signal.pause()
