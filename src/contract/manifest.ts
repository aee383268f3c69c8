import { posix } from 'node:path';
import * as z from 'zod';
import { BUILTIN_VERIFIERS, PLUGIN_ENTRY } from './plugin-entry.ts';
import { isReference, NAME, NAME_RULE, VERSION, VERSION_RULE } from './reference.ts';
import { suggestion } from './spelling.ts';

export const MANIFEST_FILE = 'environment.yaml';
export const PROTOCOLS = ['openenv', 'nemo-gym', 'openenv-remote', 'openenv-image'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

const tidyPath = (path: string) => posix.normalize(path.replaceAll('\\', '/')).replace(/\/$/, '');

const pathInFolder = z
  .string()
  .overwrite(tidyPath)
  .refine(
    (path) => !/^(\/|[A-Za-z]:|\.\.?(\/|$)|$)/.test(path),
    "give a path inside the environment's folder. A task file that lives elsewhere can be linked into it.",
  );

const ENTRY_RULE = 'write plugin/<file>:<name>, where the file ends in .py, .js, .mjs or .cjs.';
const toolsEntry = z.string().overwrite(tidyPath).regex(PLUGIN_ENTRY, ENTRY_RULE);
const verifierEntry = z
  .string()
  .overwrite(tidyPath)
  .superRefine((entry, context) => {
    if (PLUGIN_ENTRY.test(entry) || BUILTIN_VERIFIERS.some((builtin) => builtin === entry)) return;
    const hint = suggestion(entry, BUILTIN_VERIFIERS);
    context.addIssue(`"${entry}" is not a built-in verifier. ${hint} For your own, ${ENTRY_RULE}`);
  });

const httpUrl = z.url({ protocol: /^https?$/ });
const seconds = z.number().positive().max(86_400);

const verifier = z.discriminatedUnion(
  'kind',
  [
    z.strictObject({ kind: z.literal('plugin'), entry: verifierEntry }),
    z.strictObject({
      kind: z.literal('rubric'),
      rubric: z.string().refine(isReference, 'write [owner/]name[@version].'),
    }),
    z.strictObject({
      kind: z.literal('endpoint'),
      url: httpUrl.refine(
        (url) => !/^[^/]*\/\/[^/]*@/.test(url),
        'everyone who may use the environment can read this. Put a key in "secret".',
      ),
      secret: z
        .string()
        .regex(/^(?!HF_TOKEN$)[A-Za-z_]\w*$/, 'name a secret of its own from "tp secret set".')
        .optional(),
    }),
  ],
  'write it like {kind: plugin, entry: "builtin:number"}. The kinds are plugin, rubric and endpoint.',
);

const tasks = z.strictObject({
  train: pathInFolder,
  eval: pathInFolder.optional(),
  fields: z
    .strictObject({ id: z.string(), prompt: z.string(), answer: z.string(), solution: z.string() })
    .partial()
    .optional(),
  inputs: z.array(z.string()).optional(),
});

const REQUIRED_KEYS = {
  openenv: ['tasks', 'verifier'],
  'nemo-gym': ['tasks', 'verifier'],
  'openenv-remote': ['url'],
  'openenv-image': ['image'],
} as const;

const PROTOCOL_OF_KEY = { harness: 'nemo-gym', url: 'openenv-remote', image: 'openenv-image' } as const;

export const manifestSchema = z
  .strictObject({
    name: z.string().regex(NAME, `${NAME_RULE}.`),
    version: z.string().regex(VERSION, `${VERSION_RULE}.`),
    description: z.string().max(2000).optional(),
    protocol: z.enum(PROTOCOLS).default('openenv'),
    tasks: tasks.optional(),
    files: z.strictObject({ train: pathInFolder, eval: pathInFolder }).partial().optional(),
    tools: toolsEntry.optional(),
    max_steps: z.int().positive().optional(),
    max_workers: z.int().positive().default(1024),
    timeouts: z.strictObject({ tool: seconds.default(30), verify: seconds.default(30) }).prefault({}),
    verifier: verifier.optional(),
    unreadable_reply: z.enum(['fault', 'worst']).optional(),
    reward_range: z
      .tuple([z.number(), z.number()], 'write the worst and the best reward, as in [-1, 1].')
      .refine(([worst, best]) => worst < best, 'write the worst reward first, as in [-1, 1].')
      .optional(),
    sandbox: z.strictObject({ required: z.boolean() }).optional(),
    harness: z.string().optional(),
    url: z.union([httpUrl, z.strictObject({ train: httpUrl, eval: httpUrl.optional() })]).optional(),
    image: z.string().optional(),
  })
  .superRefine((manifest, context) => {
    const complain = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
    for (const key of REQUIRED_KEYS[manifest.protocol]) {
      if (!manifest[key]) complain(key, `the protocol ${manifest.protocol} needs this key. Add it.`);
    }
    for (const [key, protocol] of Object.entries(PROTOCOL_OF_KEY)) {
      if (key in manifest && manifest.protocol !== protocol) {
        complain(key, `this key belongs to "protocol: ${protocol}". Set that protocol, or remove the key.`);
      }
    }
  });

export type Manifest = z.output<typeof manifestSchema>;
export type TaskDeclaration = z.output<typeof tasks>;
