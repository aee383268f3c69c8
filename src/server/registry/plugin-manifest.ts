import * as z from 'zod';
import { NAME, NAME_RULE, VERSION, VERSION_RULE } from '../../contract/reference.ts';

export const PLUGIN_MANIFEST_FILE = 'plugin.yaml';

export const pluginManifestSchema = z.strictObject({
  schema: z.literal('tuneplane/plugin/v1').optional(),
  name: z.string().regex(NAME, `${NAME_RULE}.`),
  version: z.string().regex(VERSION, `${VERSION_RULE}.`),
  kind: z.enum(['algorithm', 'data-prep', 'harness', 'verifier']).default('algorithm'),
  summary: z.string().optional(),
  entrypoint: z
    .string()
    .regex(/^[\w.]+:\w+$/, 'write module:function.')
    .optional(),
  load: z.enum(['eager', 'deferred']).optional(),
  requires: z.strictObject({ core: z.string().optional() }).optional(),
});
