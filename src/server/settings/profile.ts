import * as z from 'zod';
import { EXECUTORS, type ExecutorName, imageName, isOneMachine } from '../../contract/executor.ts';
import { absolutePath, flag, scalarText, timeLimit } from '../../formats/setting-values.ts';

const SIZE = /^(\d+(?:\.\d+)?) ?([MGT])(?:i?B?)$/i;

export const size = scalarText
  .pipe(z.string().regex(SIZE, 'write a size with its unit, such as 512M or 64G.'))
  .transform((text) => {
    const [, amount, unit = ''] = SIZE.exec(text.toUpperCase()) ?? [];
    return Math.round(Number(amount) * 1024 ** (2 + 'MGT'.indexOf(unit)));
  });

const mount = z.union([
  absolutePath.transform((path) => ({ path, writable: false })),
  z.strictObject({ path: absolutePath, writable: z.boolean().default(false) }),
]);

const engineKeys = z
  .object({
    image: imageName,
    cpus: z.number().positive(),
    memory: size,
    partition: scalarText,
    account: scalarText,
    qos: scalarText,
    constraint: scalarText,
    gres: z.string().regex(/^[\w-]+(:(?!\d+$)[\w.-]+)?$/, 'write it without a count, such as gpu:h200.'),
    gpu_resource: z.string(),
    node_selector: z.record(z.string(), scalarText),
    tolerations: z.array(z.record(z.string(), z.union([z.string(), z.number()]))),
    queue: z.string(),
  })
  .partial();

/** A key that its executor would ignore is refused. */
const KEYS_OF: Record<ExecutorName, string[]> = {
  local: ['devices'],
  docker: ['devices', 'image', 'cpus', 'memory'],
  slurm: ['cpus', 'memory', 'partition', 'account', 'qos', 'constraint', 'gres'],
  kubernetes: ['image', 'cpus', 'memory', 'gpu_resource', 'node_selector', 'tolerations', 'queue'],
};

export const profile = z
  .strictObject({
    series: scalarText.optional(),
    gpus_per_node: z.int().nonnegative().max(1024).default(0),
    nodes: z.int().positive().max(10_000).default(1),
    executor: z.enum(EXECUTORS).default('local'),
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
    ...engineKeys.shape,
  })
  .superRefine((values, context) => {
    const { executor, nodes, emulated } = values;
    const complain = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
    if (nodes > 1 && !emulated && isOneMachine(executor)) {
      complain(
        'nodes',
        `the ${executor} executor has one machine. Set "nodes: 1", or "emulated: true" to only count the GPUs.`,
      );
    }
    for (const key of Object.keys(values)) {
      const takers = EXECUTORS.filter((name) => KEYS_OF[name].includes(key));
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
