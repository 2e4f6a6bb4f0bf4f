# From the checkout's root:
#   docker build -f docker/Dockerfile --target cpu -t wordvec:0.3.0-cpu .
#   docker build -f docker/Dockerfile --target gpu -t wordvec:0.3.0-gpu .
#   docker build -f docker/Dockerfile --target light -t wordvec:0.3.0-light .
FROM python:3.12.11-slim-bookworm AS light
RUN useradd --create-home --uid 1000 wordvec
WORKDIR /opt/wordvec
COPY constraints.txt pyproject.toml README.md requirements-light.txt ./
COPY wordvec wordvec
COPY workflows workflows
RUN pip install --no-cache-dir -c constraints.txt -r requirements-light.txt \
 && pip install --no-cache-dir --no-deps .
USER 1000
WORKDIR /home/wordvec

FROM python:3.12.11-slim-bookworm AS base
# KubeRay's probes call wget; Triton needs a C compiler at run time; `ray up` needs rsync and ssh.
# Without the YAML file, Ray's dashboard asks the clouds' metadata addresses where it is.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends gcc libc6-dev openssh-client rsync wget \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 wordvec \
 && install --directory --owner wordvec /home/wordvec/.ray \
 && echo {} > /home/wordvec/ray_bootstrap_config.yaml \
 && chown wordvec /home/wordvec/ray_bootstrap_config.yaml
WORKDIR /opt/wordvec
COPY constraints.txt pyproject.toml README.md ./
COPY wordvec wordvec
COPY workflows workflows
ENV PIP_NO_CACHE_DIR=1 \
    PIP_CONSTRAINT=/opt/wordvec/constraints.txt \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled \
    RAY_GRAFANA_HOST=DISABLED \
    RAY_PROMETHEUS_HOST=DISABLED \
    DO_NOT_TRACK=1 \
    MLFLOW_MODEL_CATALOG_URI="" \
    MLFLOW_DISABLE_TELEMETRY=true

# `ray up` reads HOME from the image to place its file mounts.
FROM base AS gpu
RUN pip install .
ENV HOME=/home/wordvec
USER 1000
WORKDIR /home/wordvec

FROM base AS cpu
# The constraints pin torch. Its dependencies come from PyPI, which has their pinned versions.
RUN pip install --no-deps --constraint constraints.txt torch --index-url https://download.pytorch.org/whl/cpu \
 && pip install .
ENV HOME=/home/wordvec
USER 1000
WORKDIR /home/wordvec
