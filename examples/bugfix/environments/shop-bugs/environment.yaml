name: shop-bugs
version: 1.0.0
description: Fix a reported bug in a small Python repository. Hidden tests decide.
tasks:
  train: train.jsonl
  eval: eval.jsonl
  system: The repository is in /workspace. Fix the bug that is reported, and then say what you changed.
files: { train: train, eval: eval } # each split has a repository of its own
workspace:
  files: repo # copied to /workspace
  test_files: tests # copied to /tests, only for grading
verifier: { kind: plugin, entry: "builtin:tests" }
max_steps: 20
timeouts: { verify: 20 }
