name: coding-tasks
version: 1.0.0
description: Small Python functions, graded by hidden tests in the sandbox.
tasks:
  train: train.jsonl
  eval: eval.jsonl
verifier: { kind: plugin, entry: plugin/verify.py:verify }
sandbox: { required: true }
