import { BY_ENVIRONMENT, BY_MODEL, BY_PROFILE, BY_RUN, decidedAs, type Framework } from '../ray/shared.ts';

export const SKYRL: Framework = {
  name: 'SkyRL',
  sections: ['data', 'environment', 'generator', 'trainer'],
  batchKey: 'trainer.train_batch_size',
  groupKey: 'generator.n_samples_per_prompt',
  launcher: 'tuneplane._methods.skyrl_grpo',
  checkpoints: {
    folder: 'models',
    prefix: 'global_step_',
    model: 'policy',
    marker: 'policy/config.json',
  },
  decided: {
    ...decidedAs(BY_MODEL, ['trainer.policy.model.path']),
    ...decidedAs(BY_PROFILE, ['trainer.placement', 'generator.inference_engine.num_engines']),
    ...decidedAs(BY_RUN, ['trainer.ckpt_path', 'trainer.export_path', 'trainer.resume_mode', 'trainer.resume_path']),
    ...decidedAs(BY_ENVIRONMENT, ['data.train_data', 'data.val_data', 'environment.env_class']),
    ...decidedAs('Set max_steps in the environment.yaml.', ['generator.max_turns']),
    ...decidedAs('It is part of what keeps a fault from being learnt as a reward. Remove it.', [
      'trainer.algorithm.advantage_estimator',
      'trainer.critic',
      'trainer.fully_async',
      'trainer.override_entrypoint',
      'generator.batched',
      'generator.step_wise_trajectories',
      'generator.vision_language_generator',
    ]),
    ...decidedAs("Training and evaluation both use the model's own chat template. Remove it.", [
      'generator.chat_template',
      'generator.chat_template_kwargs.tools',
      'generator.use_conversation_multi_turn',
    ]),
  },
};
