import * as z from 'zod';
import { imageName } from '../../contract/executor.ts';
import { DEFAULT_EXECUTOR, EXECUTORS } from '../../executors/catalog/list.ts';
import { capabilitiesOf } from '../../executors/catalog/lookup.ts';
import { executorName } from '../../executors/catalog/settings.ts';
import type { ExecutorDefinition } from '../../executors/definition.ts';
import { absolutePath, flag, scalarText, size, timeLimit } from '../../formats/setting-values.ts';

const mount = z.union([
  absolutePath.transform((path) => ({ path, writable: false })),
  z.strictObject({ path: absolutePath, writable: z.boolean().default(false) }),
]);

/** Only their executors read these, so they are checked here and left out of the profile's type. */
const executorsOwnKeys: Record<never, never> = Object.assign({}, ...EXECUTORS.map(({ profileKeys }) => profileKeys));

export const profile = z
  .strictObject({
    series: scalarText.optional(),
    gpus_per_node: z.int().nonnegative().max(1024).default(0),
    nodes: z.int().positive().max(10_000).default(1),
    executor: executorName.default(DEFAULT_EXECUTOR),
    emulated: flag.default(false),
    devices: z
      .array(z.int().nonnegative())
      .overwrite((indexes) => [...new Set(indexes)])
      .optional(),
    pin_resource: z.string().optional(),
    overrides: z.array(z.string().regex(/^[^=\0]+=[^\0]*$/, 'write key=value.')).default([]),
    mounts: z.array(mount).default([]),
    time_limit: timeLimit.optional(),
    nemo_rl_dir: absolutePath.optional(),
    image: imageName.optional(),
    cpus: z.number().positive().optional(),
    memory: size.optional(),
    ...executorsOwnKeys,
  })
  .superRefine((values, context) => {
    const { executor, nodes, emulated } = values;
    const complain = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
    if (nodes > 1 && !emulated && capabilitiesOf(values).usesServerGpus) {
      complain(
        'nodes',
        `the ${executor} executor has one machine. Set "nodes: 1", or "emulated: true" to only count the GPUs.`,
      );
    }
    for (const key of Object.keys(values)) {
      const takers = EXECUTORS.filter((definition) => keysTakenBy(definition).includes(key)).map(({ name }) => name);
      if (takers.length > 0 && !takers.includes(executor))
        complain(
          key,
          `the ${executor} executor has no use for it. Remove it, or set "executor" to ${takers.join(' or ')}.`,
        );
    }
  })
  .refine(({ series, emulated, gpus_per_node }) => gpus_per_node > 0 || !(series || emulated), {
    path: ['gpus_per_node'],
    message: 'say how many GPUs a node has.',
  })
  .refine(({ devices, gpus_per_node }) => !devices || devices.length === gpus_per_node, {
    path: ['devices'],
    message: 'list as many different GPU indexes as gpus_per_node says.',
  });

/** The keys that not every executor takes. A profile is refused if it sets one that its executor would ignore. */
function keysTakenBy({ capabilities, profileKeys = {} }: ExecutorDefinition): string[] {
  return [
    ...(capabilities.usesServerGpus ? ['devices'] : []),
    ...(capabilities.usesContainers ? ['image'] : []),
    ...(capabilities.allocatesCpusAndMemory ? ['cpus', 'memory'] : []),
    ...Object.keys(profileKeys),
  ];
}
