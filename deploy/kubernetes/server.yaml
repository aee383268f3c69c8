public_url: http://trainplane.trainplane.svc:8470
executors:
  kubernetes: { namespace: trainplane, storage_claim: trainplane-storage }
profiles:
  cpu: { executor: kubernetes, image: "python:3.12-slim" }
  # h200: {executor: kubernetes, series: h200, gpus_per_node: 8, nodes: 4, image: "registry.example/my-trainer:1"}
