name: shop-tasks
version: 1.0.0
description: What an order costs, with prices that only a tool knows.
protocol: nemo-gym
harness: plugin/harness.py
tasks:
  train: train.jsonl
  eval: eval.jsonl
tools: plugin/shop.py:Shop
max_steps: 6
verifier: { kind: plugin, entry: "builtin:number" }
