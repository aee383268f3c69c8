"""Scores each reply as a trainer's reward function would, and prints the CPU seconds and how many were right."""

from __future__ import annotations

import json
import sys
import time

from math_verify import parse, verify


def main(path: str) -> None:
    with open(path) as lines:
        rollouts = [json.loads(line) for line in lines]
    # Its first calls compile patterns and fill the parser's tables, which is no part of the cost of a reply.
    verify(parse(r"$\frac{\sqrt{2}}{2} + x^2$"), parse(r"It is $\boxed{(1, 2]}$."))
    started = time.process_time()
    right = sum(verify(parse(f"${one['answer']}$"), parse(one["reply"])) for one in rollouts)
    print(json.dumps({"cpu_s": time.process_time() - started, "right": right}))


if __name__ == "__main__":
    main(sys.argv[1])
