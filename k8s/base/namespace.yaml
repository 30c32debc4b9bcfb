apiVersion: v1
kind: Namespace
metadata:
  name: descant
  labels:
    pod-security.kubernetes.io/enforce: restricted
