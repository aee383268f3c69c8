import * as z from 'zod';
import { name } from './common.ts';

const PRIORITY_RULE = 'give a whole number from -1000 to 1000.';
export const priority = z.int(PRIORITY_RULE).min(-1000, PRIORITY_RULE).max(1000, PRIORITY_RULE);

const count = z.int().nonnegative().nullable();

/** Null is no limit. */
export const quota = z.strictObject({
  gpus: count,
  jobs: count,
  daily_gpu_hours: z.number().nonnegative().nullable(),
  storage: count.describe('Bytes'),
  priority: priority.min(0, 'give 0 or more.').nullable().describe('The highest that a job may ask for'),
  profiles: z.array(name).min(1).nullable().describe('The only profiles that may be used'),
  profile_gpus: z.record(name, count).describe('GPUs at once, for each profile that has a limit of its own'),
});

const orDefault = <Limit extends z.ZodType>(limit: Limit) => z.union([limit, z.literal('default')]);

/** "default" removes a limit that was set, so that `default_quota` applies again. */
export const quotaChange = z
  .strictObject({
    gpus: orDefault(count),
    jobs: orDefault(count),
    daily_gpu_hours: orDefault(quota.shape.daily_gpu_hours),
    storage: orDefault(quota.shape.storage),
    priority: orDefault(quota.shape.priority),
    profiles: orDefault(quota.shape.profiles),
    profile_gpus: z.record(name, orDefault(count)).describe('Profiles that it leaves out keep their limits'),
    reset: z.boolean().describe('First put every limit back to its default'),
  })
  .partial();

export const usage = z.object({ gpus: z.int(), jobs: z.int(), daily_gpu_hours: z.number() });

export const quotaInUse = z.object({
  name: z.string(),
  kind: z.enum(['user', 'group']),
  quota,
  usage: usage.extend({ profile_gpus: z.record(z.string(), z.int()) }),
});

export type Quota = z.output<typeof quota>;
export type QuotaChange = z.output<typeof quotaChange>;
export type Usage = z.output<typeof usage>;
export type QuotaInUse = z.output<typeof quotaInUse>;
