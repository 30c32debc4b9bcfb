#!/usr/bin/env bash
# MLflow's server for a cluster: runs and users in PostgreSQL, artifacts on S3, and a password on every request.
# docs/cluster.md lists the variables. Arguments go on to `mlflow server`.
set -euo pipefail
: "${MLFLOW_BACKEND_STORE_URI:?must be set, such as postgresql+psycopg2://mlflow@db/mlflow}"
: "${MLFLOW_ARTIFACTS_DESTINATION:?must be set, such as s3://bucket/mlflow}"
: "${MLFLOW_AUTH_ADMIN_PASSWORD:?must be set, to 12 characters or more}"
: "${MLFLOW_FLASK_SERVER_SECRET_KEY:?must be set, to a random string}"

export MLFLOW_DISABLE_TELEMETRY=true DO_NOT_TRACK=true MLFLOW_MODEL_CATALOG_URI=
export MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false MLFLOW_ALLOW_PICKLE_DESERIALIZATION=false
export AWS_EC2_METADATA_DISABLED=${AWS_EC2_METADATA_DISABLED:-true}

# MLflow reads the users' database only from a file, in which a percent sign is written twice.
MLFLOW_AUTH_CONFIG_PATH=$(mktemp)
export MLFLOW_AUTH_CONFIG_PATH
cat >"$MLFLOW_AUTH_CONFIG_PATH" <<END
[mlflow]
database_uri = ${MLFLOW_BACKEND_STORE_URI//%/%%}
default_permission = READ
admin_username = admin
auth_cache_ttl_seconds = 60
END

exec mlflow server --app-name basic-auth "$@"
