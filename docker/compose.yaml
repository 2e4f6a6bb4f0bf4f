# A small cluster on one machine, published on loopback only. From the checkout's root:
#   export RAY_AUTH_TOKEN=$(openssl rand -hex 32) AWS_SECRET_ACCESS_KEY=$(openssl rand -hex 16)
#   export WORDVEC_TOKEN=$(openssl rand -hex 32)
#   docker compose -f docker/compose.yaml up --build
name: wordvec

x-credentials: &credentials
  AWS_ACCESS_KEY_ID: wordvec
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?set it to a secret of your choice}

x-image: &image  # the service mlflow builds it, and the nodes wait for that service
  image: wordvec:0.3.0-cpu
  pull_policy: never

x-node: &node
  <<: *image
  shm_size: 2gb
  environment:
    <<: *credentials
    AWS_ENDPOINT_URL: http://storage:8333
    AWS_REGION: us-east-1
    MLFLOW_TRACKING_URI: http://mlflow:5000
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it to a secret of your choice}

services:
  head:  # it offers no cores, as they are the same as the worker's
    <<: *node
    command: ray start --head --num-cpus 0 --block --port 6379 --dashboard-host 0.0.0.0
    ports: ["127.0.0.1:8265:8265"]
    depends_on: [storage, mlflow]

  worker:
    <<: *node
    command: ray start --block --address head:6379
    restart: on-failure
    depends_on: [head]

  search:  # it starts again and again until a workflow has made the vectors
    image: wordvec:0.3.0-light
    build: {context: .., dockerfile: docker/Dockerfile, target: light}
    command: wordvec serve ${WORDVEC_VECTORS:-s3://wordvec/search/vectors} --host 0.0.0.0
    environment:
      <<: *credentials
      AWS_ENDPOINT_URL: http://storage:8333
      AWS_REGION: us-east-1
      WORDVEC_TOKEN: ${WORDVEC_TOKEN:-}
    ports: ["127.0.0.1:8000:8000"]
    restart: on-failure
    depends_on: [storage]

  mlflow:
    image: wordvec:0.3.0-cpu
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 1
      --backend-store-uri sqlite:///mlflow.db --artifacts-destination artifacts
    environment:
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:5000,localhost:5000
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["mlflow:/home/wordvec"]

  storage:
    image: chrislusf/seaweedfs:4.18
    command: server -s3 -dir=/data -master.telemetry=false
    environment: *credentials
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["storage:/data"]

volumes:
  mlflow:
  storage:
