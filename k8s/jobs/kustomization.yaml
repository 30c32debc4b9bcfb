# Each job runs once, on the training cluster. Apply one with: kubectl apply -k k8s/jobs -l job=train
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: descant
resources: [jobs.yaml]
images:
  - {name: descant, newTag: cu126}
patches:
  - target: {kind: RayJob}
    patch: |
      - {op: add, path: /spec/clusterSelector, value: {ray.io/cluster: training}}
      - op: add
        path: /spec/submitterPodTemplate
        value:
          metadata:
            labels: {app: descant}
          spec:
            restartPolicy: Never
            automountServiceAccountToken: false
            securityContext:
              runAsNonRoot: true
              runAsUser: 1000
              seccompProfile: {type: RuntimeDefault}
            containers:
              - name: submitter
                image: descant
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities: {drop: [ALL]}
                envFrom:
                  - configMapRef: {name: descant}
                env:
                  - {name: RAY_AUTH_MODE, value: token}
                  - name: RAY_AUTH_TOKEN
                    valueFrom:
                      secretKeyRef: {name: ray-token, key: auth_token}
                resources:
                  requests: {cpu: 100m, memory: 256Mi}
                  limits: {memory: 1Gi}
