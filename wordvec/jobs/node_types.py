"""The nodes that a cluster's autoscaler may start. Ray tells a job only of those that are up.

So the autoscaler's own configuration is read, on the head node. This uses private parts of Ray.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import yaml

_MOST_NODES = 1024  # of a cluster without a limit
_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Node(NamedTuple):
    cpus: int
    gpus: int

    @classmethod
    def of(cls, resources: dict[str, float]) -> "Node":
        return cls(int(resources.get("CPU", 0)), int(resources.get("GPU", 0)))


def possible_nodes(ray: Any) -> list[Node]:
    """All that can be up at once. Empty if there is no autoscaler."""
    on_the_head = {"node:__internal_head__": 0.001}
    task = ray.remote(num_cpus=0, resources=on_the_head)(lambda gcs: _autoscaler_config(gcs))
    return nodes_in(ray.get(task.remote(ray.get_runtime_context().gcs_address)))


def nodes_in(config: dict[str, Any]) -> list[Node]:
    """The head's type comes first, and then the largest workers."""
    head, workers = [], []
    most = min(_MOST_NODES, config.get("max_workers", _MOST_NODES))
    for name, kind in config.get("available_node_types", {}).items():
        node = Node.of(kind.get("resources", {}))
        if name == config.get("head_node_type"):
            head.append(node)
        else:
            workers += [node] * min(most, kind.get("max_workers", most))
    return head + sorted(workers, key=lambda node: (node.gpus, node.cpus), reverse=True)[:most]


def _autoscaler_config(gcs_address: str) -> dict[str, Any]:
    if "KUBERNETES_SERVICE_HOST" in os.environ and "RAY_CLUSTER_NAME" in os.environ:
        return _kuberay_config(os.environ["RAY_CLUSTER_NAME"])
    for process in psutil.process_iter(["cmdline"]):
        flags = dict(word.partition("=")[::2] for word in process.info["cmdline"] or ())
        if flags.get("--gcs-address") == gcs_address and "--autoscaling-config" in flags:
            path = Path(flags["--autoscaling-config"]).expanduser()
            return dict(yaml.safe_load(path.read_text(encoding="utf-8")))
    return {}


def _kuberay_config(name: str) -> dict[str, Any]:
    from ray.autoscaler._private.kuberay.autoscaling_config import (
        _derive_autoscaling_config_from_ray_cr,
    )
    from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

    try:
        cluster = KubernetesHttpApiClient(_NAMESPACE.read_text()).get(f"rayclusters/{name}")
    except OSError:  # the head may read its cluster only if that has an autoscaler
        return {}
    scales = cluster["spec"].get("enableInTreeAutoscaling")
    return dict(_derive_autoscaling_config_from_ray_cr(cluster)) if scales else {}
