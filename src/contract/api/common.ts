import * as z from 'zod';
import { VARIABLE_NAME, VARIABLE_NAME_RULE } from '../job-environment.ts';
import { NAME, NAME_RULE, VERSION, VERSION_RULE } from '../reference.ts';

export const name = z.string().regex(NAME, NAME_RULE);
export const version = z.string().regex(VERSION, VERSION_RULE);
export const variableName = z.string().max(200).regex(VARIABLE_NAME, VARIABLE_NAME_RULE);
export const digest = z.string().regex(/^sha256:[0-9a-f]{64}$/);
export const timestamp = z.string().describe('ISO 8601, in UTC');

/** Text that can be a variable's value. */
export const variableValue = z
  .string()
  .max(65_536)
  .regex(/^[^\0]*$/, 'it must not contain a NUL character');

export const errorBody = z.object({ error: z.object({ code: z.string(), message: z.string() }) });
export const done = z.object({ ok: z.literal(true) });

export const health = z.object({ status: z.literal('ok'), version: z.string() });

/** Rows are numbered from 1 within their run. Pass the last one seen as `after`. */
export const pageQuery = z.object({
  after: z.coerce.number().int().nonnegative().default(0),
  limit: z.coerce.number().int().min(1).max(10_000).default(1000),
});
