import * as z from 'zod';
import { alert } from './ingest.ts';

/** One line of a runner's spool of alerts. */
export const alertRecord = alert.extend({
  subject: z.string().optional().describe('Set if its cause can end. It tells apart open alerts that share a code'),
  over: z.boolean().optional().describe('This is no alert. It ends the open one that has its code and subject'),
  step: z.int().optional().describe('The first training step that it applies to, or for an ending the last'),
  at: z.iso.datetime().optional(),
});

export const runAlert = alert.extend({
  raised_at: z.string().optional().describe('Releases up to 0.2.0 did not record it'),
  over: z.boolean().optional().describe('Whether its cause has ended. Absent from an alert about a single event'),
  ended_at: z.string().optional(),
  first_step: z.int().optional().describe('The first training step that it applied to, if the trainer named steps'),
  last_step: z.int().optional().describe('The last, once it is over'),
});

export type AlertRecord = z.output<typeof alertRecord>;
export type RunAlert = z.output<typeof runAlert>;
