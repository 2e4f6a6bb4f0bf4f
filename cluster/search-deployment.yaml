# Serves the vectors of nightly-cronjob.yaml. The secret `wordvec-search` holds WORDVEC_TOKEN and
# credentials that can read them: see docs/clusters.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wordvec-search
spec:
  replicas: 2
  selector:
    matchLabels: {app: wordvec-search}
  template:
    metadata:
      labels: {app: wordvec-search}
    spec:
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: search
          image: wordvec:0.3.0-light
          command: [wordvec, serve, s3://wordvec/nightly/vectors, --host=0.0.0.0]
          envFrom: [secretRef: {name: wordvec-search}]
          ports: [{name: http, containerPort: 8000}]
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          lifecycle:
            preStop:  # until the Service sends it no more requests
              exec: {command: [sleep, "5"]}
          resources:  # for a million rows, and two generations of them while it changes over
            requests: {cpu: 2, memory: 2Gi, ephemeral-storage: 6Gi}
            limits: {memory: 6Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: wordvec-search
spec:
  selector: {app: wordvec-search}
  ports: [{port: 80, targetPort: http}]
