"""The glue in verl's reward workers."""

from __future__ import annotations

from typing import Any

from verl.experimental.reward_loop.reward_manager.naive import NaiveRewardManager

from tuneplane._chat.tokens import ends_by_itself


class TokenCountingManager(NaiveRewardManager):  # type: ignore[misc]
    """Tells the reward function how the reply was generated, since verl gives it only the text."""

    async def run_single(self, data: Any) -> Any:
        responses, mask = data.batch["responses"][-1], data.batch["attention_mask"][-1]
        ids = responses[: int(mask[-len(responses) :].sum())].tolist()
        is_cut_off = len(ids) >= self.config.data.max_response_length and not ends_by_itself(self.tokenizer, ids)
        usage = {"prompt_tokens": int(mask.sum()) - len(ids), "completion_tokens": len(ids)}
        generation = {"finish_reason": "length" if is_cut_off else "stop", "usage": usage}
        infos = data.non_tensor_batch["extra_info"]
        infos[-1] = {**infos[-1], "generation": generation}
        return await super().run_single(data)
