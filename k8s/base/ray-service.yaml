apiVersion: ray.io/v1
kind: RayService
metadata:
  name: songs
  annotations:
    listen: 0.0.0.0
spec:
  # kustomization.yaml fills both.
  serveConfigV2: ""
  rayClusterConfig: {}
