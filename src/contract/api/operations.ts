import * as z from 'zod';

export const finding = z.object({
  name: z.string(),
  status: z.enum(['ok', 'off', 'warning', 'problem']).describe('`off` is what the deployment does without'),
  message: z.string().describe('What was found, and how to fix it'),
});

export type Finding = z.output<typeof finding>;
