import * as z from 'zod';
import { HOST_RUNTIME } from '../../contract/runtime.ts';
import { torchrun } from '../huggingface/steps.ts';
import type { Recipe } from '../recipe.ts';

const LAUNCH = 'exec node "$TUNEPLANE_WORK_DIR/node_modules/tuneplane/doctor.js" "$@"';

/** What `tp doctor --profile` submits. */
export const profileCheck: Recipe = {
  name: 'builtin/doctor',
  version: '1.0.0',
  summary: "Checks a profile's nodes and GPUs from inside a job",
  frameworkVersion: 'builtin',
  runtimeId: HOST_RUNTIME,
  protocols: [],
  spansNodes: true,
  parameters: {},
  configSchema: z.strictObject({ method: z.string().optional() }),
  template: {},
  borrowsRuntimeOf: ({ method }) => (typeof method === 'string' ? method : undefined),
  command(request) {
    const hasGpusEverywhere = request.resources.pools.every(({ gpus_per_node }) => gpus_per_node > 0);
    const allReduce = hasGpusEverywhere ? torchrun(request, 'tuneplane._methods.all_reduce') : [];
    return ['/bin/sh', '-c', LAUNCH, 'doctor', ...allReduce];
  },
};
