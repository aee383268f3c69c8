apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: trainplane
resources: [access.yaml, storage.yaml, server-set.yaml]
configMapGenerator:
  - name: trainplane
    files: [server.yaml]
images:
  - { name: trainplane, newName: registry.example/trainplane, newTag: 0.3.0 }
