"""Plays the eval split with a Hugging Face model. The score is the platform's to compute, from the episodes."""

from __future__ import annotations

import os
from typing import Any

import torch
import transformers

from tuneplane import report
from tuneplane._chat.play import Generate, play
from tuneplane._chat.tokens import ChatFormat
from tuneplane._methods.models import has_gpu, load_model, load_tokenizer, model_source
from tuneplane._methods.settings import read_settings
from tuneplane.episodes import Environment


def generator(model: Any, tokenizer: Any, options: dict[str, Any]) -> Generate:
    declared = model.generation_config.eos_token_id
    endings = {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])} - {None}
    temperature = options["temperature"]
    # Spelt out, as a model's own generation_config.json would otherwise decide these.
    sampling = {"do_sample": True, "temperature": temperature, "top_p": options["top_p"], "top_k": 0}

    def generate(contexts: list[list[int]]) -> tuple[list[list[int]], None]:
        batch = tokenizer.pad({"input_ids": contexts}, return_tensors="pt").to(model.device)
        with torch.inference_mode():
            output = model.generate(
                **batch,
                **(sampling if temperature else {"do_sample": False}),
                repetition_penalty=1.0,
                use_cache=True,
                max_new_tokens=options["max_tokens"],
                eos_token_id=list(endings),
                pad_token_id=tokenizer.pad_token_id,
            )
        turns = output[:, batch["input_ids"].shape[1] :].tolist()
        return [
            turn[: next((at + 1 for at, token in enumerate(turn) if token in endings), None)] for turn in turns
        ], None

    return generate


def main() -> None:
    settings = read_settings()
    options = settings["eval"]
    rank, processes = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    transformers.set_seed(options["seed"] + rank)
    environment = Environment()
    if environment.is_remote:
        # No server adds up a remote service's rewards, so one process plays them all.
        if rank > 0:
            return
        processes = 1
    source = model_source(settings, settings["checkpoints"])
    tokenizer = load_tokenizer(source, settings)
    chat = ChatFormat(tokenizer, environment.tools, settings.get("chat_template_kwargs"))
    device = f"cuda:{os.environ.get('LOCAL_RANK', '0')}" if has_gpu() else "cpu"
    generate = generator(
        load_model(source, settings, dtype="auto" if has_gpu() else torch.float32).to(device).eval(), tokenizer, options
    )

    indexes = environment.attempts()[rank::processes]
    rewards: list[float | None] = []
    for start in range(0, len(indexes), options["batch_size"]):
        batch = indexes[start : start + options["batch_size"]]
        rollouts = play(environment.start_many(batch), chat, generate, options["max_tokens"])
        rewards += [rollout.episode.reward for rollout in rollouts]
        if rank == 0:
            print(f"eval: {(start + len(batch)) / len(indexes):.0%} played")
    if environment.is_remote:
        report_remote(rewards)


def report_remote(rewards: list[float | None]) -> None:
    scored = [reward for reward in rewards if reward is not None]
    faulted = len(rewards) - len(scored)
    # A policy can cause a fault where it is losing, so the attempts that are left are no fair sample.
    mean = {"reward": sum(scored) / len(scored)} if scored and not faulted else {}
    report.log({**mean, "scored": len(scored), "faulted": faulted}, step=0, prefix="eval")
    report.finish()
    if not mean:
        raise SystemExit(
            f"error: there is no mean reward. Of {len(rewards)} attempts, {faulted} faulted. The log has their causes."
        )
    print(f"eval: the service's own rewards average {mean['reward']:.4f} over {len(scored)} attempts")


if __name__ == "__main__":
    main()
