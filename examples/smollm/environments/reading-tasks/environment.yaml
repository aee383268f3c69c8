name: reading-tasks
version: 1.0.0
description: Give the count that is asked for, and nothing else. The held-out tasks count other things.
tasks:
  train: train.jsonl
  eval: eval.jsonl
verifier: { kind: plugin, entry: "builtin:exact" }
