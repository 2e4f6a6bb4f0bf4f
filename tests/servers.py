"""Real servers on loopback. Their programs are looked for in $WORDVEC_SERVERS/bin, then on PATH."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

SERVERS = Path(os.environ.get("WORDVEC_SERVERS", sys.prefix))


def program(name):
    found = shutil.which(name, path=f"{SERVERS / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return found or pytest.skip(f"{name} is not installed; .ci/run installs it")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


def fetch(url, data=None, method=None):
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, None, 20) as r:
        return r.read()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(OSError):
            if (value := condition()) not in (None, False, []):
                return value
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


@contextmanager
def serving(command, ready, **options):
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, start_new_session=True, **options
        )

        def up():
            if process.poll() is not None:
                log.seek(0)
                pytest.fail(log.read().decode()[-3000:])
            return ready()

        try:
            wait_for(up)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def unprivileged():
    """A folder and `Popen` options for the servers that refuse to run as root."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"user": "nobody"} if os.geteuid() == 0 else {}
        if options:
            shutil.chown(folder, "nobody")
        yield Path(folder), options | {"cwd": folder}


@pytest.fixture(scope="session")
def s3_environment(tmp_path_factory):
    """SeaweedFS with a bucket named `bucket`. The environment points to it from here on.

    The access key `team` reaches only `bucket/team/`.
    """
    roles = ("master", "volume", "filer", "s3")
    ports = iter(free_ports(8))
    flags = {f"-{role}.port{kind}": next(ports) for role in roles for kind in ("", ".grpc")}
    folder, url = tmp_path_factory.mktemp("s3"), f"http://127.0.0.1:{flags['-s3.port']}"
    environment = {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": "tests",
        "AWS_SECRET_ACCESS_KEY": "a-secret-for-tests",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    limited = [f"{action}:bucket/team/*" for action in ("Read", "Write", "List")]
    secret = {"secretKey": environment["AWS_SECRET_ACCESS_KEY"]}
    identities = [
        {"name": name, "credentials": [{"accessKey": name} | secret], "actions": actions}
        for name, actions in {"tests": ["Admin"], "team": limited}.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    command = [program("weed"), "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1"]
    command += [f"-s3.config={folder / 's3.json'}"]
    command += ["-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=256"]
    command += ["-volume.max=100", "-s3.port.iceberg=0", *(f"{k}={v}" for k, v in flags.items())]

    def ready():
        import s3fs

        socket.create_connection(("127.0.0.1", flags["-s3.port"])).close()
        filesystem = s3fs.S3FileSystem(skip_instance_cache=True)
        with suppress(FileExistsError):
            filesystem.mkdir("bucket")
        filesystem.pipe("bucket/ready", b"yes")
        return True

    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        with serving(command, ready, cwd=folder):
            yield environment


@contextmanager
def mlflow_server(folder, port):
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port]
    command += ["--workers", 1, "--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    command += ["--artifacts-destination", folder / "artifacts"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    url = f"http://127.0.0.1:{port}"
    with serving(command, lambda: fetch(f"{url}/health"), env=environment, cwd=folder):
        yield url


@pytest.fixture(scope="session")
def postgres():
    """A connection string."""
    binaries, (port,) = Path(program("postgres")).parent, free_ports(1)
    with unprivileged() as (folder, options):
        setup = [binaries / "initdb", "-D", folder / "data", "-U", "tests", "-A", "trust", "-N"]
        subprocess.run(setup, check=True, capture_output=True, **options)
        command = [binaries / "postgres", "-D", folder / "data", "-p", port, "-k", folder]
        probe = [binaries / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with serving([*command, "-h", "127.0.0.1"], lambda: not subprocess.call(probe), **options):
            yield f"host=127.0.0.1 port={port} user=tests dbname=postgres"


@pytest.fixture
def opensearch():
    """A URL."""
    home, (port, transport) = Path(program("opensearch")).resolve().parents[1], free_ports(2)
    (home / "plugins").mkdir(exist_ok=True)
    with unprivileged() as (folder, options):
        subprocess.run(["cp", "-r", home / "config", folder], check=True, **options)
        jvm = folder / "config" / "jvm.options"  # as it is, it logs into the installation
        jvm.write_text(
            "".join(line for line in jvm.read_text().splitlines(True) if "logs/" not in line)
        )
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": transport,
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environment = os.environ | {"OPENSEARCH_PATH_CONF": str(folder / "config")}
        if (SERVERS / "lib" / "jvm").exists():
            environment["OPENSEARCH_JAVA_HOME"] = str(SERVERS / "lib" / "jvm")
        command = [home / "bin" / "opensearch", *(f"-E{k}={v}" for k, v in settings.items())]
        url = f"http://127.0.0.1:{port}"
        healthy = f"{url}/_cluster/health?wait_for_status=green"
        with serving(command, lambda: fetch(healthy), env=environment, **options):
            yield url
