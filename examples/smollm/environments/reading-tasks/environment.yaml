name: reading-tasks
version: 1.0.0
description: Find the one count that is asked for, among three. The held-out tasks count other things.
tasks:
  train: train.jsonl
  eval: eval.jsonl
verifier: { kind: plugin, entry: "builtin:number" }
