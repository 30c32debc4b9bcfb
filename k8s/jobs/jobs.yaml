apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: train
  labels: {job: train}
spec:
  entrypoint: python jobs/train_all.py --preset base --workers 8 --gpu --wait 1200
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: promote
  labels: {job: promote}
spec:
  entrypoint: python jobs/promote.py $DESCANT_OUT
  entrypointNumCpus: 4
