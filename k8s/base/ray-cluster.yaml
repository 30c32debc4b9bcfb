apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: training
spec:
  rayVersion: 2.61.0
  authOptions: {mode: token, secretName: ray-token}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    idleTimeoutSeconds: 300
    securityContext: &confined
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      metadata: &labels
        labels: {app: descant}
      spec:
        securityContext: &unprivileged
          runAsNonRoot: true
          runAsUser: 1000
          seccompProfile: {type: RuntimeDefault}
        containers:
          - &ray
            name: ray
            image: descant
            securityContext: *confined
            envFrom:
              - configMapRef: {name: descant}
              - secretRef: {name: descant}
            resources:
              requests: {cpu: "2", memory: 8Gi}
              limits: {cpu: "2", memory: 8Gi}
            # KubeRay adds the readiness probe, which under a RayService also asks Serve's proxy.
            livenessProbe:
              httpGet: {path: /api/local_raylet_healthz, port: 52365}
              initialDelaySeconds: 60
              timeoutSeconds: 5
              failureThreshold: 30
  workerGroupSpecs:
    - groupName: cpu
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        metadata: *labels
        spec:
          securityContext: *unprivileged
          automountServiceAccountToken: false
          containers:
            - <<: *ray
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
