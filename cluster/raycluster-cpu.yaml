# Needs the image in a registry of yours, and the secret `wordvec`: see docs/clusters.md.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: wordvec-cpu
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        securityContext: {runAsNonRoot: true}
        containers:
          - name: head
            image: wordvec:0.3.0-cpu
            envFrom: [secretRef: {name: wordvec}]
            resources:
              limits: {cpu: 4, memory: 16Gi}
  workerGroupSpecs:
    - groupName: cpu
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {}
      template:
        spec:
          securityContext: {runAsNonRoot: true}
          containers:
            - name: worker
              image: wordvec:0.3.0-cpu
              envFrom: [secretRef: {name: wordvec}]
              resources:
                limits: {cpu: 16, memory: 32Gi}
