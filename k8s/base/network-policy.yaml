# Nothing reaches a pod of this namespace but what is listed here.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ray
spec:
  podSelector:
    matchLabels: {app: descant}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: descant}
    - from:
        - namespaceSelector:
            matchLabels: {descant/operator: "true"}
      ports: [{port: 8265}, {port: 8000}]
    - from:
        - namespaceSelector:
            matchLabels: {descant/client: "true"}
      ports: [{port: 8000}]
    - from:
        - namespaceSelector:
            matchLabels: {descant/monitoring: "true"}
      ports: [{port: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mlflow
spec:
  podSelector:
    matchLabels: {app: mlflow}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: descant}
      ports: [{port: 5000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres
spec:
  podSelector:
    matchLabels: {app: postgres}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: mlflow}
      ports: [{port: 5432}]
