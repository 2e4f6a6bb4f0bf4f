"""The private parts of libraries that wordvec uses. After an upgrade, these say which one moved."""

import inspect
from pkgutil import resolve_name

import pytest

KUBERAY = "ray.autoscaler._private.kuberay"
PARTS = {
    "jobs/runtime/private.py": {
        "ray._private.node:Node.start_api_server": [],
        "ray._private.node:Node.start_monitor": [],
        "ray._private.node:Node.start_log_monitor": [],
        "ray._private.node:Node.start_raylet": [],
        "ray._private.parameter:RayParams": ["setup_worker_path"],
        "ray._private.services:_build_python_executable_command_memory_profileable": [],
        "ray._private.utils:get_dashboard_dependency_error": [],
        "ray._private.utils:get_num_cpus": [],
    },
    "jobs/node_types.py": {
        f"{KUBERAY}.autoscaling_config:_derive_autoscaling_config_from_ray_cr": ["ray_cr"],
        f"{KUBERAY}.node_provider:KubernetesHttpApiClient": ["namespace"],
    },
    "jobs/tasks.py": {
        "ray.experimental.internal_kv:_internal_kv_put": [],
        "ray.experimental.internal_kv:_internal_kv_exists": [],
    },
    "jobs/gang.py": {
        "ray.train.v2.api.data_parallel_trainer:DataParallelTrainer._create_default_callbacks": []
    },
    "registry/store.py": {
        "mlflow.store.db.utils:_initialize_tables": ["engine"],
        "mlflow.store.db.utils:create_sqlalchemy_engine": ["db_uri"],
    },
    "storage/s3.py": {
        "s3fs:S3FileSystem._call_s3": ["method"],
        "s3fs:S3FileSystem._info": ["path"],
        "s3fs:S3FileSystem._isfile": ["path"],
        "upath:UPath._fs_factory": ["urlpath", "protocol", "storage_options"],
    },
    "training/simd.py": {
        "numba.core.cgutils:get_or_insert_function": [],
        "numba.core.cgutils:pack_array": [],
        "numba.core.cgutils:voidptr_t": [],
        "numba.core.options:DefaultOptions._nrt": [],
    },
}


@pytest.mark.parametrize(
    ("user", "name", "parameters"),
    [(user, *part) for user, parts in PARTS.items() for part in parts.items()],
)
def test_a_private_part_is_where_wordvec_looks_for_it(user, name, parameters):
    moved = f"{name} has moved or changed; wordvec/{user} uses it"
    try:
        part = resolve_name(name)
    except (ImportError, AttributeError):
        pytest.fail(moved)
    if parameters:
        assert set(parameters) <= set(inspect.signature(part).parameters), moved


def test_torch_still_multiplies_with_onednn():
    import torch

    from wordvec.elmo.products import _onednn

    if not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    moved = (
        "torch.ops.mkldnn._linear_pointwise has moved or changed; wordvec/elmo/products.py uses it"
    )
    a, b = torch.rand(3, 4), torch.rand(4, 5)
    try:
        found = _onednn(a, b)
    except (AttributeError, RuntimeError):
        pytest.fail(moved)
    torch.testing.assert_close(found, a @ b, msg=moved)
