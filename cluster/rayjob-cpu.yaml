# Runs one workflow on the cluster of raycluster-cpu.yaml.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: wordvec-cpu-job
spec:
  entrypoint: >-
    wordvec run /opt/wordvec/workflows/cpu.yaml
    input=s3://wordvec/documents workdir=s3://wordvec/cpu
  clusterSelector: {ray.io/cluster: wordvec-cpu}
  activeDeadlineSeconds: 43200
