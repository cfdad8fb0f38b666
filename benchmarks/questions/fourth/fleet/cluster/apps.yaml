apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  path: ./cluster/apps
  postBuild:
    substituteFrom:
      - kind: ConfigMap
        name: cluster-settings
