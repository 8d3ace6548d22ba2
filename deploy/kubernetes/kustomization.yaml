# kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - group.yaml
images:
  - name: streammine
    newName: registry.example.com/streammine # where you pushed the image
    newTag: 0.3.0
# The generated name changes with the file, so applying new settings replaces the pods one by one.
configMapGenerator:
  - name: streammine
    files:
      - streammine.toml
