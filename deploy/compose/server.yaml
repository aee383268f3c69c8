profiles:
  cpu: { executor: docker, image: "python:3.12-slim" }
  # h200: {executor: docker, series: h200, gpus_per_node: 8, image: "my-trainer:1"}
