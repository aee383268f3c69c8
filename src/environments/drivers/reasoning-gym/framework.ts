import * as z from 'zod';
import { TrainplaneError } from '../../../contract/errors.ts';
import { SPLITS } from '../../../contract/operation.ts';
import { type Framework, SOURCE_KEYS } from '../../sources/framework.ts';

/** The adapter knows which of this release's scorers execute the reply. */
const RELEASE = '0.1.25';
const DATASET = /^\w+$/;

const taskCount = z.int().positive().max(1_000_000).optional();

const schema = z.strictObject({
  kind: z.literal('reasoning-gym'),
  ...SOURCE_KEYS,
  dataset: z.string().regex(DATASET, 'name one of its datasets, such as countdown.'),
  config: z.record(z.string(), z.json()).optional(),
  seed: z.int().min(0).max(1_000_000_000).optional(),
  system: z.string().optional(),
  train: taskCount,
  eval: taskCount,
});

export const reasoningGym: Framework<z.output<typeof schema>> = {
  kind: 'reasoning-gym',
  schema,
  adapter: 'reasoning_gym_data',
  // Several of its scorers raise on a reply that is merely wrong, which a policy could use to avoid a low reward.
  unreadableReply: 'worst',
  check({ config = {} }, complain) {
    if ('seed' in config) complain('source', '"seed" goes beside "config", and not in it. Move it.');
    if ('size' in config) complain('source', '"train" and "eval" are the numbers of tasks. Remove "config.size".');
  },
  splitsOf: (source) => SPLITS.filter((split) => source[split]),
  folderOf: () => undefined,
  packagesOf: () => ({ python: { atLeast: '3.10', below: '3.15' }, requirements: [`reasoning-gym==${RELEASE}`] }),
  scoredBy: ({ dataset }) => `reasoning-gym ${RELEASE}, ${dataset}`,
  import(dataset) {
    if (!DATASET.test(dataset))
      throw new TrainplaneError('usage', `"${dataset}" is not the name of a reasoning-gym dataset, such as countdown.`);
    return { name: dataset, source: { dataset, config: {}, train: 2000, eval: 200 } };
  },
};
