# Submits the nightly workflow to the cluster of raycluster-cpu.yaml, never twice at once.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: wordvec-nightly
spec:
  schedule: 0 2 * * *
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 7200
  jobTemplate:
    spec:
      backoffLimit: 2  # a second try resumes the first
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true}
          containers:
            - name: submit
              image: wordvec:0.3.0-cpu
              command:
                - wordvec
                - submit
                - /opt/wordvec/workflows/nightly.yaml
                - input=s3://wordvec/documents
                - workdir=s3://wordvec/nightly
                - --address=http://wordvec-cpu-head-svc:8265
              env:
                - name: RAY_AUTH_TOKEN  # KubeRay keeps it in a secret named like the cluster
                  valueFrom:
                    secretKeyRef: {name: wordvec-cpu, key: auth_token}
