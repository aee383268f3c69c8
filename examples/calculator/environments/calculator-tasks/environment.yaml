name: calculator-tasks
version: 1.0.0
description: One-step word problems, each with a number that does not matter, solved with a calculator.
tasks:
  train: train.jsonl
  eval: eval.jsonl
tools: plugin/tools.mjs:Calculator
max_steps: 4
verifier: { kind: plugin, entry: "builtin:number" }
