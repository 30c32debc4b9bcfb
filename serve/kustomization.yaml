# Hands config.yaml to k8s/base, which copies it into the RayService.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: serve-config
    files: [config.yaml]
    options:
      annotations:
        config.kubernetes.io/local-config: "true"
