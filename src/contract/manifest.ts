import { posix } from 'node:path';
import * as z from 'zod';
import { isJsonObject } from './json.ts';
import { parseTemplate } from './prompt-template.ts';
import { NAME, NAME_RULE, VERSION, VERSION_RULE } from './reference.ts';

export const MANIFEST_FILE = 'environment.yaml';
export const PROTOCOLS = ['openenv', 'nemo-gym', 'openenv-remote', 'openenv-image'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

export const tidyPath = (path: string) => posix.normalize(path.replaceAll('\\', '/')).replace(/\/$/, '');

export const pathInFolder = z
  .string()
  .overwrite(tidyPath)
  .refine(
    (path) => !/^(\/|[A-Za-z]:|\.\.?(\/|$)|$)/.test(path),
    "give a path inside the environment's folder. A task file that lives elsewhere can be linked into it.",
  );

export const ENTRY_RULE = 'write plugin/<file>:<name>, where the file ends in .py, .js, .mjs or .cjs.';

export const unreadableReply = z.enum(['fault', 'worst']).optional();

export const httpUrl = z.url({ protocol: /^https?$/ });
const seconds = z.number().positive().max(86_400);

export const ANSWER_FORMS = ['letter', 'text', 'position_from_0', 'position_from_1'] as const;
export type AnswerForm = (typeof ANSWER_FORMS)[number];

/** What `builtin:tests` reads. A column that `tasks.fields` names for one is copied to the task under this name. */
export const TEST_FIELDS = ['tests', 'entry_point', 'prefix'] as const;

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

export const groupBy = z.string('name one column.').regex(/\S/, 'name a column.').optional();

export const taskDeclarationSchema = z
  .strictObject({
    train: pathInFolder.optional(),
    eval: pathInFolder.optional(),
    fields: z
      .strictObject({
        id: z.string(),
        prompt: z.string(),
        answer: z.string(),
        solution: z.string(),
        tests: z.string(),
        entry_point: z.string(),
        prefix: z.string(),
      })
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
    group_by: groupBy,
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

/** The keys that any manifest may have. Its driver says which others it takes. */
export const COMMON_KEYS = {
  name: z.string().regex(NAME, `${NAME_RULE}.`),
  version: z.string().regex(VERSION, `${VERSION_RULE}.`),
  description: z.string().max(2000).optional(),
  protocol: z.enum(PROTOCOLS).default('openenv'),
  max_steps: z.int().positive().optional(),
  max_workers: z.int().positive().default(1024),
  timeouts: z.strictObject({ tool: seconds.default(30), verify: seconds.default(30) }).prefault({}),
  reward_range: z
    .tuple([z.number(), z.number()], 'write the worst and the best reward, as in [-1, 1].')
    .refine(([worst, best]) => worst < best, 'write the worst reward first, as in [-1, 1].')
    .optional(),
  sandbox: z.strictObject({ required: z.boolean() }).optional(),
  checks: z
    .strictObject({
      skip: z.array(
        z.literal('shortcuts', 'only "shortcuts" can be skipped. Fix what the other checks find.'),
        'write a list, as in [shortcuts].',
      ),
    })
    .optional(),
};

export type Manifest = z.output<z.ZodObject<typeof COMMON_KEYS>>;
export type TaskDeclaration = z.output<typeof taskDeclarationSchema>;

/** Reports what is wrong with one of a manifest's keys. */
export type Complain = (key: string, message: string) => void;
