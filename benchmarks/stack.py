"""Run the commands in docker/ and cluster/ as they are written, without Docker or Kubernetes.

Each compose service gets its own network, host name, processes and /tmp, on a bridge that leads
nowhere else. It needs root, iproute2, and `weed` and `docker-compose` on PATH.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml

from benchmarks.harness import arguments, print_table

ROOT = Path(__file__).parents[1]
HOSTS = ["head", "worker", "mlflow", "storage", "search", "client"]
DASHBOARD = "http://wordvec-cpu-head-svc:8265"
FILE_BYTES = 4_300_000  # each is a task of its own
SEARCH = """
import os, requests
headers = {"Authorization": "Bearer " + os.environ["WORDVEC_TOKEN"]}
print(requests.get("http://search:8000/search?q=ship", headers=headers).text)
"""
AS_IN_THE_IMAGE = """
mount --bind {work}/hosts /etc/hosts; hostname {host}; ip link set lo up
for folder in /opt /srv /dev/shm; do mount -t tmpfs none $folder; done
mkdir -p /opt/wordvec /srv/wordvec; cp {weed} /opt; cp -r {root}/workflows /opt/wordvec
cp -r {root}/workflows {work}/export /srv/wordvec; ln -s {prefix} /srv/wordvec/.venv
mount -t tmpfs none /tmp; mkdir /tmp/home; echo {{}} > /tmp/home/ray_bootstrap_config.yaml
echo ready; exec sleep infinity
"""


def read(name):
    return yaml.safe_load((ROOT / "cluster" / name).read_text())


class Host:
    def __init__(self, name, work, environment):
        places = {"root": ROOT, "work": work, "weed": shutil.which("weed"), "prefix": sys.prefix}
        apart = ["--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        script = AS_IN_THE_IMAGE.format(host=name, **places)
        self.holder = subprocess.Popen(
            ["unshare", *apart, "sh", "-ec", script], stdout=subprocess.PIPE
        )
        assert self.holder.stdout.readline()
        pid = self.holder.pid
        self.inside = ["nsenter", "-a", "-t", str(psutil.Process(pid).children()[0].pid)]
        self.log, self.environment = work / f"{name}.log", environment
        cable = f"ip link add {name} master hub up type veth peer name eth0 netns {pid}"
        subprocess.run(cable.split(), check=True)
        self.run(f"ip addr add {address(name)}/24 dev eth0; ip link set eth0 up")

    def start(self, line, **options):
        command = [*self.inside, "sh", "-c", f"cd; {line}"]
        with self.log.open("a") as log:
            return subprocess.Popen(command, env=self.environment, stderr=log, **options)

    def run(self, line, status=0):
        """Returns what it printed on both streams."""
        process = self.start(f"({line}) 2>&1", stdout=subprocess.PIPE, text=True)
        printed = process.communicate()[0]
        assert process.returncode == status, printed
        return printed

    def wait_until(self, line):
        self.run(f"for _ in $(seq 90); do {line} && exit; sleep 2; done; exit 1")


def address(host):
    return f"10.0.0.{HOSTS.index(host) + 2}"


def image_environment():
    block = re.search(r"^ENV ((?:.*\\\n)*.*)", (ROOT / "docker/Dockerfile").read_text(), re.M)[1]
    path = f"{Path(sys.executable).parent}:/opt:/usr/sbin:/usr/bin"
    here = {"PATH": path, "HOME": "/tmp/home", "AWS_EC2_METADATA_DISABLED": "true"}
    return dict(word.split("=") for word in shlex.split(block.replace("\\\n", ""))) | here


def start_stack(work, hosts):
    names = ("RAY_AUTH_TOKEN", "AWS_SECRET_ACCESS_KEY", "WORDVEC_TOKEN")
    chosen = {name: secrets.token_hex(16) for name in names}
    chosen["WORDVEC_VECTORS"] = "s3://wordvec/nightly/vectors"
    config = ["docker-compose", "-f", ROOT / "docker/compose.yaml", "config"]
    services = yaml.safe_load(subprocess.check_output(config, env=os.environ | chosen))["services"]
    names = "".join(f"{address(host)} {host}\n" for host in HOSTS)
    (work / "hosts").write_text(f"127.0.0.1 localhost\n{names}10.0.0.2 wordvec-cpu-head-svc\n")
    subprocess.run(["ip", "link", "add", "hub", "up", "type", "bridge"], check=True)
    for name, service in services.items():
        hosts[name] = Host(name, work, image_environment() | service["environment"])
        line = shlex.join(service["command"])
        if name == "storage":  # its image has the program as its entry point, and a volume
            line = f"weed {line.replace('/data', '/tmp')}"
        hosts[name].start(f"until {line}; do sleep 10; done >&2")
    token = {"RAY_AUTH_TOKEN": chosen["RAY_AUTH_TOKEN"], "RAY_AUTH_MODE": "token"}
    token["WORDVEC_TOKEN"] = chosen["WORDVEC_TOKEN"]
    hosts["client"] = Host("client", work, image_environment() | token)


def use_stack(head, client):
    python = "python -c 'import s3fs, sys; s3 = s3fs.S3FileSystem(); {}'".format
    head.wait_until(python('s3.mkdirs("wordvec", True); s3.pipe("wordvec/ready", b"1")'))
    head.run(python('s3.put("/srv/wordvec/export/", "wordvec/documents/", True)'))
    head.wait_until("python -c 'import socket; socket.create_connection((\"mlflow\", 5000))'")
    head.wait_until(
        "python -c 'import ray; ray.init(\"auto\"); assert len(ray.nodes()) == 2' 2> /dev/null"
    )
    job = f"ray job submit --address {DASHBOARD} -- {{}}".format  # as KubeRay does
    cron_job = read("nightly-cronjob.yaml")["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    submit = f"wordvec submit /opt/wordvec/workflows/cpu.yaml --address {DASHBOARD}"
    s3 = "input=s3://wordvec/documents workdir=s3://wordvec/cpu"
    cases = {  # the command, its exit status, and what it must say
        "check": (job(f"wordvec check /opt/wordvec/workflows/cpu.yaml {s3}"), 0, "1 on cpu"),
        "a folder of the client's": (f"{submit} input=/srv/wordvec/export", 2, "cannot see"),
        "rayjob-cpu.yaml": (job(read("rayjob-cpu.yaml")["spec"]["entrypoint"]), 0, "rows in all"),
        "rayjob-gpu.yaml": (job(read("rayjob-gpu.yaml")["spec"]["entrypoint"]), 1, "needs a GPU"),
        "nightly-cronjob.yaml": (shlex.join(cron_job["containers"][0]["command"]), 0, "champion"),
        "crontab": (
            (ROOT / "cluster/crontab").read_text().split("* * * ")[1].strip() + "; cat nightly.log",
            0,
            "rows in all",
        ),
        "the search service": (f"python -c {shlex.quote(SEARCH)}", 0, '"hits":[{'),
    }
    table = {}
    for name, (line, status, expected) in cases.items():
        began = time.perf_counter()
        assert expected in (printed := client.run(line, status)), printed
        table[name] = {"exit status": status, "seconds": time.perf_counter() - began}
    print_table(table)
    report = head.run(python('sys.stdout.buffer.write(s3.cat("wordvec/cpu/report/manifest.json"))'))
    stages = json.loads(report)["summary"]["stages"]
    print("Nodes that worked:", {s["stage"]: s["nodes"] for s in stages if "nodes" in s})


def main():
    args = arguments(__doc__).parse_args()
    if not os.environ.get("WORDVEC_APART"):
        command = ["unshare", "--net", sys.executable, "-m", "benchmarks.stack", *sys.argv[1:]]
        os.execvpe("unshare", command, os.environ | {"WORDVEC_APART": "1"})
    shutil.rmtree(work := args.work.absolute() / "stack", ignore_errors=True)
    (work / "export").mkdir(parents=True)
    with (args.corpora / "en.txt").open() as text:
        for name in "abc":
            (work / "export" / f"{name}.txt").write_text("".join(text.readlines(FILE_BYTES)))
    hosts = {}
    try:
        start_stack(work, hosts)
        use_stack(hosts["head"], hosts["client"])
    finally:
        for host in hosts.values():
            host.holder.kill()


if __name__ == "__main__":
    main()
