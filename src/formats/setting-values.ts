// The kinds of value that server.yaml has in several of its sections, and that manifests have too.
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

const SIZE = /^(\d+(?:\.\d+)?) ?([MGT])(?:i?B?)$/i;

export const size = scalarText
  .pipe(z.string().regex(SIZE, 'write a size with its unit, such as 512M or 64G.'))
  .transform((text) => {
    const [, amount, unit = ''] = SIZE.exec(text.toUpperCase()) ?? [];
    return Math.round(Number(amount) * 1024 ** (2 + 'MGT'.indexOf(unit)));
  });
