apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
images:
  - {name: descant, newTag: cu126}
configMapGenerator:
  - name: descant
    namespace: descant
    behavior: merge
    literals:
      - DESCANT_SERVE_GPUS=0.25  # the four stages of one chain share a GPU
patches:
  - target: {kind: RayCluster}
    patch: |
      - {op: copy, from: /spec/workerGroupSpecs/0, path: /spec/workerGroupSpecs/-}
      - {op: replace, path: /spec/workerGroupSpecs/1/groupName, value: v100}
      - op: replace
        path: /spec/workerGroupSpecs/1/template/spec/containers/0/resources
        value:
          requests: {cpu: "6", memory: 48Gi, nvidia.com/gpu: "1"}
          limits: {cpu: "6", memory: 48Gi, nvidia.com/gpu: "1"}
      - op: add
        path: /spec/workerGroupSpecs/1/template/spec/nodeSelector
        value: {nvidia.com/gpu.family: volta}
      - op: add
        path: /spec/workerGroupSpecs/1/template/spec/tolerations
        value: [{key: nvidia.com/gpu, operator: Exists}]
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayService}
        fieldPaths: [spec.rayClusterConfig]
