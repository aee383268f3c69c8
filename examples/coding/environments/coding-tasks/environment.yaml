name: coding-tasks
version: 1.0.0
description: Small Python functions, graded by hidden tests in the sandbox.
tasks:
  train: train.jsonl
  eval: eval.jsonl
verifier: { kind: plugin, entry: plugin/verify.py:verify }
sandbox: { required: true }
timeouts: { verify: 55 } # waiting for the sandbox counts, and a batch may hold many endless loops
