// The kinds of value that server.yaml has in several of its sections.
import * as z from 'zod';
import { DURATION_RULE, parseDuration, parseTimeLimit } from '../text/duration.ts';

export const absolutePath = z.string().regex(/^\//, 'give an absolute path.');
export const flag = z.union([z.boolean(), z.stringbool()], 'write true or false.');
export const scalarText = z
  .union([z.string(), z.number(), z.boolean(), z.null()])
  .transform((value) => String(value ?? ''));

const seconds = z.number(`${DURATION_RULE}.`);

export const duration = scalarText.transform(parseDuration).pipe(seconds);
/** Unlike a `duration`, it needs its unit. */
export const timeLimit = scalarText.transform(parseTimeLimit).pipe(seconds);
