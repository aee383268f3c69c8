import * as z from 'zod';
import { imageRecord } from '../workspace.ts';

/** JSON has no NaN or infinity, and a diverged loss is what users look for, so they travel as strings. */
export const metricValue = z.union([z.number(), z.enum(['NaN', 'Infinity', '-Infinity'])]);

export const alert = z.object({ code: z.string(), message: z.string() });

const step = z.number().min(-Number.MAX_SAFE_INTEGER).max(Number.MAX_SAFE_INTEGER);

/** One line of a report spool. */
export const report = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('metrics'),
    step,
    time: z.number().describe('Seconds since the epoch'),
    values: z.record(z.string(), metricValue),
  }),
  z.object({ type: z.literal('hparams'), values: z.record(z.string(), z.unknown()) }),
  z.object({ type: z.literal('sample'), step: step.nullable(), sample: z.unknown() }),
]);

/**
 * A sender numbers its stream by byte position in its spool. A batch is stored only if it starts where the stored
 * part ends, and the reply says where that now is. So a sender repeats freely, and goes on from the reply.
 */
export const batch = z.object({
  sender: z.string().regex(/^[\w-]{1,64}$/),
  start: z.int().nonnegative(),
  end: z.int().positive(),
  lines: z.array(z.string()).describe('Each is one record, as JSON text'),
});
export const spoolPiece = z.object({ sender: batch.shape.sender, start: z.coerce.number().int().nonnegative() });
export const receipt = z.object({
  position: z.int(),
  full: z.array(z.string()).optional().describe('The types of report of which the run stores no more'),
});

/** A job's token writes `reports` alone. `hardware` has the same records, from the runner. */
export const streamKind = z.enum(['logs', 'episodes', 'alerts', 'hardware', 'sandbox-faults', 'reports']);

/** What the episode server and plugins need, before the job itself starts. */
export const credentials = z.object({
  judge_tokens: z.object({ trainer: z.string(), environment: z.string() }).optional(),
  verifier_token: z.string().optional(),
  workspaces: z.string().optional().describe('For the provider of its workspaces'),
  mix: z
    .array(z.object({ judge_token: z.string().optional(), verifier_token: z.string().optional() }))
    .optional()
    .describe('In a mix, what each of its environments gets in place of those'),
});

export const launchRequest = z.object({ images: z.array(imageRecord).optional() }).nullish();

export const launch = z.object({
  stop_requested: z.boolean(),
  devices: z.array(z.int()),
  job_token: z.string().optional(),
  secrets: z.record(z.string(), z.string()),
  extra_env: z.record(z.string(), z.string()),
});

const storedAlert = alert.extend({ over: z.boolean().optional().describe('Whether its cause has ended') });

export const standing = z.object({
  stop_requested: z.boolean(),
  alerts: z.array(storedAlert).optional().describe("Those that the server raised about the judge, for the run's log"),
});

export const exitRecord = z.object({
  state: z.enum(['succeeded', 'failed', 'stopped']),
  exit_code: z.int().nullable(),
  reason: z.string().nullable(),
  cause: z
    .enum(['node_lost', 'preempted'])
    .optional()
    .describe('Set if its machine ended it, so that a retry may help'),
  is_own_stop: z.boolean().optional().describe('The runner stopped it for what the job did, such as too many faults'),
  ended_at: z.iso.datetime(),
});

export type MetricValue = z.output<typeof metricValue>;
export type Alert = z.output<typeof alert>;
export type Report = z.output<typeof report>;
export type Batch = z.output<typeof batch>;
export type StreamKind = z.output<typeof streamKind>;
export type Launch = z.output<typeof launch>;
export type Standing = z.output<typeof standing>;
export type ExitRecord = z.output<typeof exitRecord>;
export type OutsideCause = NonNullable<ExitRecord['cause']>;
export type Credentials = z.output<typeof credentials>;
export type StoredAlert = z.output<typeof storedAlert>;
