import * as z from 'zod';
import { NAME, NAME_RULE, VERSION, VERSION_RULE } from './reference.ts';

export const RUBRIC_FILE = 'rubric.yaml';

const scale = z
  .union(
    [
      z.tuple([z.number(), z.number()]).transform(([min, max]) => ({ min, max })),
      z.strictObject({ min: z.number(), max: z.number() }),
    ],
    'write the lowest and the highest score, as in [0, 4].',
  )
  .refine(({ min, max }) => min < max, 'the lowest score must be below the highest.');

const criterion = z.strictObject({
  name: z.string().trim().min(1).max(100),
  description: z.string().min(1).max(10_000),
  weight: z.number().positive().max(1e6).default(1),
  scale,
});

export const rubricSchema = z.strictObject({
  name: z.string().regex(NAME, `${NAME_RULE}.`),
  version: z.string().regex(VERSION, `${VERSION_RULE}.`),
  description: z.string().max(2000).optional(),
  instructions: z.string().max(20_000).optional(),
  criteria: z
    .array(criterion)
    .min(1, 'list at least one.')
    .max(50)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'give each criterion its own name.'),
});

export type Rubric = z.output<typeof rubricSchema>;
