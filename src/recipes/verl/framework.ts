import { BY_ENVIRONMENT, BY_MODEL, BY_PROFILE, BY_RUN, decidedAs, type Framework } from '../ray/shared.ts';

export const VERL: Framework = {
  name: 'verl',
  sections: 'actor_rollout_ref algorithm data global_profiler reward trainer transfer_queue'.split(' '),
  batchKey: 'data.train_batch_size',
  groupKey: 'actor_rollout_ref.rollout.n',
  launcher: 'tuneplane._methods.verl_grpo',
  checkpoints: {
    folder: '.',
    prefix: 'global_step_',
    model: 'actor/huggingface',
    // When verl prunes a step, it deletes actor/ and leaves data.pt.
    marker: 'actor/../data.pt',
  },
  decided: {
    ...decidedAs(BY_MODEL, ['actor_rollout_ref.model.path']),
    ...decidedAs(BY_PROFILE, ['trainer.nnodes', 'trainer.n_gpus_per_node']),
    ...decidedAs(BY_RUN, [
      'trainer.default_local_dir',
      'trainer.default_hdfs_dir',
      'trainer.resume_mode',
      'trainer.resume_from_path',
      'actor_rollout_ref.actor.checkpoint.save_contents',
    ]),
    ...decidedAs(BY_ENVIRONMENT, [
      'data.train_files',
      'data.val_files',
      'data.prompt_key',
      'data.custom_cls',
      'reward.custom_reward_function',
      'reward.reward_model',
      'reward.sandbox_fusion.url',
      'reward.sandbox_fusion.max_concurrent',
      // Older spellings, which verl accepts and then ignores.
      'custom_reward_function',
      'reward_model',
      'sandbox_fusion',
    ]),
    ...decidedAs('It is part of what keeps a fault from being learnt as a reward. Remove it.', [
      'algorithm.adv_estimator',
      'reward.reward_manager',
      'trainer.use_v1',
      'trainer.v1.trainer_mode',
      'trainer.v1.sampler.custom_sampler',
      'actor_rollout_ref.rollout.multi_turn',
      'actor_rollout_ref.rollout.agent.default_agent_loop',
      'actor_rollout_ref.rollout.agent.agent_loop_config_path',
      'actor_rollout_ref.rollout.agent.agent_loop_manager_class',
    ]),
    ...decidedAs('"tp eval" and "tp export" cannot read the adapters that verl saves. For LoRA, use trl/grpo.', [
      'actor_rollout_ref.model.lora',
      'actor_rollout_ref.model.lora_rank',
      'actor_rollout_ref.model.lora_adapter_path',
    ]),
  },
};
