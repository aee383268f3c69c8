// Tells a whole spec from a damaged one. It checks the shape and not the values: what admission once accepted is never
// judged again, and a name such as an executor's is left to the code that looks it up.
import * as z from 'zod';
import type { JobSpec } from './job-spec.ts';

const strings = z.array(z.string());
const variables = z.record(z.string(), z.string());
const named = z.object({ owner: z.string(), name: z.string() });
const version = named.extend({ version: z.string(), digest: z.string() });
const pinned = version.extend({ archive_digest: z.string() });
const runtime = z.object({ node: z.string(), path: strings, mounts: strings, env: variables, hidden: strings });

const servedEnvironment = pinned.extend({
  protocol: z.string(),
  serving: z.object({ driver: z.string(), split: z.string() }),
  tasks_digest: z.string(),
  task_count: z.number(),
  selection: z.object({ count: z.number(), bits: z.string() }).optional(),
  weight: z.number().optional(),
  rubric: pinned.nullable(),
});
const remoteEnvironment = version.extend({ split: z.string(), url: z.string() });

export const specSchema = z.object({
  spec_version: z.number(),
  run_id: z.string(),
  user: z.string(),
  project: z.string(),
  experiment: z.string(),
  operation: z.string(),
  package_digest: z.string(),
  config: z.string(),
  command: strings,
  model: z.string().nullable(),
  evaluation: z.object({ samples: z.number() }).nullable(),
  rescores: z.string().nullable(),
  recipe: z.object({ name: z.string(), runtime_id: z.string() }),
  provenance: z.object({ core_version: z.string() }),
  resources: z.object({
    profile: z.string(),
    executor: z.string(),
    nodes: z.number(),
    gpus: z.number(),
    pools: z.array(z.object({ name: z.string(), nodes: z.number(), gpus_per_node: z.number(), roles: strings })),
    requests: z.array(z.object({ gpus: z.number() })),
    candidates: z.array(z.unknown()),
    overrides: strings,
    mounts: z.array(z.object({ path: z.string(), writable: z.boolean() })),
  }),
  isolation: z.string(),
  containers: z.object({ image: z.string(), runner_image: z.string() }).nullable(),
  runtime,
  method_runtime: runtime.nullable(),
  method_env: variables,
  environments: z.array(z.union([servedEnvironment, remoteEnvironment])),
  judge: z.object({ model: z.string() }).nullable(),
  sandbox: z.object({ kind: z.string() }).nullable(),
  workspaces: z.object({ provider: z.object({ kind: z.string() }), default_image: z.string() }).optional(),
  datasets: z.array(pinned),
  plugins: z.array(pinned),
  volumes: z.array(named.extend({ folder: z.string().optional() })),
  output_dataset: z.object({ name: z.string() }).nullable(),
  lineage: z.object({ input_run_id: z.string().nullable(), resumed_from: strings }),
  env: variables,
  secrets: strings,
  supervision: z.object({
    stop_grace_s: z.number(),
    watchdog: z.object({ action: z.string() }),
    faults: z.object({ action: z.string() }),
    limits: z.record(z.string(), z.number()),
  }),
  sweep: z.object({ id: z.string(), settings: variables }).optional(),
  priority: z.number().optional(),
  retries: z.number().optional(),
} satisfies Record<keyof JobSpec, z.ZodType>);
