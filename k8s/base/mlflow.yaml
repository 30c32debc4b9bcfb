apiVersion: apps/v1
kind: Deployment
metadata:
  name: mlflow
spec:
  selector:
    matchLabels: {app: mlflow}
  template:
    metadata:
      labels: {app: mlflow}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # MLflow would read MLFLOW_PORT
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mlflow
          image: descant
          command: [mlflow/server.sh, --host, 0.0.0.0, --allowed-hosts, "mlflow:5000,localhost:5000"]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          envFrom:
            - configMapRef: {name: descant}
            - secretRef: {name: descant}
            - secretRef: {name: mlflow}
          env:
            - {name: MLFLOW_BACKEND_STORE_URI, value: postgresql+psycopg2://mlflow@postgres/mlflow}
            - name: MLFLOW_AUTH_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: {name: descant, key: MLFLOW_TRACKING_PASSWORD}
          ports:
            - containerPort: 5000
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 4Gi}
          startupProbe:
            httpGet: &health {path: /health, port: 5000}
            failureThreshold: 30
          readinessProbe:
            httpGet: *health
          livenessProbe:
            httpGet: *health
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: mlflow
spec:
  selector: {app: mlflow}
  ports:
    - port: 5000
