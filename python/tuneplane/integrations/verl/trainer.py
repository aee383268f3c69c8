"""The glue in verl's trainer process. verl imports it for the manager, and that registers the advantage estimator::

+actor_rollout_ref.rollout.agent.agent_loop_manager_class=tuneplane.integrations.verl.trainer.StepLabellingManager
algorithm.adv_estimator=grpo_of_scored
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import torch
from omegaconf import OmegaConf
from verl.trainer.ppo import core_algos
from verl.trainer.ppo.v1 import AgentLoopManagerTQ
from verl.utils import tensordict_utils

from tuneplane import report


@core_algos.register_adv_est("grpo_of_scored")  # type: ignore[untyped-decorator]
def grpo_of_scored(token_level_rewards: Any, response_mask: Any, index: Any, config: Any, **unused: Any) -> Any:
    """verl's GRPO, but a rollout whose whole group has faulted around it gets no advantage.

    verl would measure it against a baseline of 0, which is the faults' counting as zeros by another road.
    """
    advantages, _ = core_algos.compute_grpo_outcome_advantage(
        token_level_rewards, response_mask, index, norm_adv_by_std_in_grpo=config.norm_adv_by_std_in_grpo
    )
    sizes = Counter(index)
    advantages = advantages * torch.tensor([[sizes[group] > 1] for group in index], device=advantages.device)
    return advantages, advantages


class StepLabellingManager(AgentLoopManagerTQ):  # type: ignore[misc]
    """Tells the reward function the step, which verl keeps from it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        config = OmegaConf.to_container(self.config, resolve=True)
        report.log_hparams({key: config[key] for key in ("actor_rollout_ref", "algorithm", "data", "trainer")})

    def generate_sequences(self, prompts: Any) -> None:
        step = int(tensordict_utils.get(prompts, "global_steps"))
        labelled = [{**info, "train_step": step} for info in tensordict_utils.get(prompts, "extra_info")]
        tensordict_utils.assign_non_tensor_stack(prompts, "extra_info", labelled)
        super().generate_sequences(prompts)
