# Runs one workflow on the cluster of raycluster-gpu.yaml.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: wordvec-gpu-job
spec:
  entrypoint: >-
    wordvec run /opt/wordvec/workflows/multi-gpu.yaml
    input=s3://wordvec/documents workdir=s3://wordvec/multi-gpu
  clusterSelector: {ray.io/cluster: wordvec-gpu}
  activeDeadlineSeconds: 43200
