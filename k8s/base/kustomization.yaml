apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: descant
resources:
  - namespace.yaml
  - ../../serve
  - ray-cluster.yaml
  - ray-service.yaml
  - mlflow.yaml
  - postgres.yaml
  - network-policy.yaml
configMapGenerator:
  - name: descant
    options: {disableNameSuffixHash: true}
    literals:
      - AWS_DEFAULT_REGION=us-east-1
      - MLFLOW_TRACKING_URI=http://mlflow:5000
      - MLFLOW_TRACKING_USERNAME=admin
      - MLFLOW_ARTIFACTS_DESTINATION=s3://descant/mlflow
      - DESCANT_DATA=s3://descant/corpus
      - DESCANT_OUT=s3://descant/run-1
      - DESCANT_SERVE_SONGS=s3://descant/service
      - DESCANT_SERVE_MODELS=starter
      - DESCANT_SERVE_INGRESSES=2
      - DESCANT_SERVE_MAX_REPLICAS=8
      - DESCANT_SERVE_CPUS=1
replacements:
  # The service's cluster is of the same make as the training cluster.
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayService}
        fieldPaths: [spec.rayClusterConfig]
  - source: {kind: ConfigMap, name: serve-config, fieldPath: "data.[config.yaml]"}
    targets:
      - select: {kind: RayService}
        fieldPaths: [spec.serveConfigV2]
  - source: {kind: RayService, fieldPath: metadata.annotations.listen}
    targets:
      - select: {kind: RayService}
        fieldPaths: [spec.serveConfigV2]
        options: {delimiter: '"', index: 1}
