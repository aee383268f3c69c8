import { posix } from 'node:path';
import * as z from 'zod';
import { suggestion } from '../text/spelling.ts';
import { isJsonObject } from './json.ts';
import { BUILTIN_VERIFIERS, PLUGIN_ENTRY } from './plugin-entry.ts';
import { parseTemplate } from './prompt-template.ts';
import { isReference, NAME, NAME_RULE, VERSION, VERSION_RULE } from './reference.ts';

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

export const ANSWER_FORMS = ['letter', 'text', 'position_from_0', 'position_from_1'] as const;
export type AnswerForm = (typeof ANSWER_FORMS)[number];

const wording = z
  .string({
    error: ({ input }) =>
      isJsonObject(input) ? 'YAML reads braces as a mapping. Put the text in quotes, as in "{question}".' : undefined,
  })
  .regex(/\S/, 'this is empty. Write some text, or remove the key.')
  .refine(
    (text) => !/[^\P{Cc}\n\r\t]/u.test(text),
    'in double quotes, YAML makes a control character of the "\\b" in "\\boxed". Write "\\\\boxed", or use single quotes.',
  );
const columnNames = z.array(z.string().min(1, 'name a column.'));
const distinctColumns = columnNames
  .min(1, 'name at least one column.')
  .refine((names) => new Set(names).size === names.length, 'a name is here twice. Give each column its own.');

const tasks = z
  .strictObject({
    train: pathInFolder.optional(),
    eval: pathInFolder.optional(),
    fields: z
      .strictObject({ id: z.string(), prompt: z.string(), answer: z.string(), solution: z.string() })
      .partial()
      .optional(),
    inputs: z.array(z.string()).optional(),
    prompt: wording.optional(),
    system: wording.optional(),
    choices: distinctColumns.optional(),
    answer_form: z.enum(ANSWER_FORMS).optional(),
    columns: distinctColumns.optional(),
    encoding: z.string().optional(),
    hidden: columnNames.optional(),
  })
  .superRefine((declared, context) => {
    const complain = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message });
    if (!declared.train && !declared.eval) complain('train', 'name a task file under "train", "eval" or both.');
    if (declared.answer_form && !declared.choices)
      complain('answer_form', 'this says how an answer names one of the "choices". Add those, or remove the key.');
    if (declared.prompt === undefined) return;
    const template = parseTemplate(declared.prompt);
    const both = declared.hidden?.find((name) => template.columns.includes(name));
    if (both) complain('hidden', `the "prompt" template serves "${both}". Take it out of one of the two.`);
    const named = declared.fields?.prompt;
    if (named !== undefined && !template.columns.some((column) => column.toLowerCase() === named.toLowerCase()))
      complain(
        'prompt',
        `this replaces "fields.prompt", so "${named}" would not be served. Put {${named}} in it, or remove that field.`,
      );
    if (template.problem) complain('prompt', template.problem);
    else if (template.columns.length === 0 && !declared.choices && !declared.inputs?.length)
      complain('prompt', 'this uses no column, so all tasks would be the same. Put one in braces, as in "{question}".');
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
