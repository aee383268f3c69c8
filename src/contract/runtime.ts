import * as z from 'zod';

/** The runtime id of a method that brings no Python environment of its own. */
export const HOST_RUNTIME = 'host';

/** Names the folder of added packages that a job was admitted with. It is /dev/null if there were none. */
export const LAYER_VARIABLE = 'TRAINPLANE_PACKAGES';

const absolutePath = z.string().regex(/^\/[^\0]*$/, 'give an absolute path');

/** The Python and Node that a job and its environment's plugins run with. */
export const runtimeSchema = z.object({
  node: absolutePath,
  python: z.object({ executable: absolutePath, build: z.string() }).optional(),
  path: z.array(absolutePath).describe('Folders that lead PATH'),
  mounts: z.array(absolutePath).describe('What must be visible, read-only, for them to run'),
  env: z.partialRecord(z.enum(['VIRTUAL_ENV', 'CONDA_PREFIX', 'PYTHONUSERBASE', LAYER_VARIABLE]), absolutePath),
  hidden: z.array(absolutePath).describe("The submitter's home and project, which stay out of sight"),
  packages: z
    .record(z.string(), z.string())
    .optional()
    .describe('Of a method\'s runtime, the versions of what "tp runtime install --with" added or shadowed, by name'),
});

export type Runtime = z.output<typeof runtimeSchema>;
