import * as z from 'zod';
import type { DecidedKeys } from '../overrides.ts';
import { SHARED_KEYS, schemaWith } from '../trl/shared.ts';
import { AXOLOTL_FIELDS, AXOLOTL_TRL_FIELDS } from './fields.ts';

const SERVED = 'The tasks come from --environment.';
const COUNTS_FAULTS = 'That trainer would count a fault as a reward of 0.';
const RESUMED = 'Use "tp job resume".';

export const DECIDED: DecidedKeys = {
  base_model: 'Name the model with "model".',
  lora_model_dir: 'Use --init-from.',
  chat_template_jinja: 'Put the template in a file, and name that with "chat_template".',
  val_set_size: 'Use "validation".',
  datasets: SERVED,
  test_datasets: SERVED,
  pretraining_dataset: SERVED,
  output_dir: 'Checkpoints go to $TUNEPLANE_OUT_DIR.',
  resume_from_checkpoint: RESUMED,
  auto_resume_from_checkpoints: RESUMED,
  use_ray: 'The platform starts a process for each GPU.',
  trainer_cls: 'Another trainer might count a fault as a reward of 0.',
  context_parallel_size: COUNTS_FAULTS,
  sequence_parallel_degree: COUNTS_FAULTS,
  'trl.async_prefetch': COUNTS_FAULTS,
  'trl.use_data_producer': COUNTS_FAULTS,
  'trl.rollout_func': "The platform's plays the episodes.",
};

/** The decided keys of one section, each with a schema that refuses it. */
function refusals(prefix: string, fields: string[]): z.ZodRawShape {
  const decided = fields.filter((field) => prefix + field in DECIDED);
  return Object.fromEntries(
    decided.map((field) => [field, z.never(`remove this. ${DECIDED[prefix + field]}`).optional()]),
  );
}

const trl = schemaWith(AXOLOTL_TRL_FIELDS, {
  ...refusals('trl.', AXOLOTL_TRL_FIELDS),
  reward_funcs: z.array(z.string().regex(/^\w+(\.\w+)+$/, 'write module.function.')).nullish(),
});

const { lora: _, ...sharedKeys } = SHARED_KEYS;

export const axolotlSchema = schemaWith(AXOLOTL_FIELDS, {
  ...refusals('', AXOLOTL_FIELDS),
  ...sharedKeys,
  rl: z.literal('grpo').optional(),
  trl: trl.nullish(),
  plugins: z.array(z.string()).nullish(),
  plugin_args: z
    .record(z.string(), z.unknown())
    .refine(
      (keys) => !AXOLOTL_FIELDS.some((field) => field in keys),
      "only a plugin's keys belong here. Write Axolotl's own at the top level.",
    )
    .nullish(),
});
