import * as z from 'zod';

/** Null is no limit. */
export const quota = z.strictObject({
  gpus: z.int().nonnegative().nullable(),
  jobs: z.int().nonnegative().nullable(),
  daily_gpu_hours: z.number().nonnegative().nullable(),
  storage: z.int().nonnegative().nullable().describe('Bytes'),
});

export const quotaChange = quota.partial();
export const usage = z.object({ gpus: z.int(), jobs: z.int(), daily_gpu_hours: z.number() });

export type Quota = z.output<typeof quota>;
export type QuotaChange = z.output<typeof quotaChange>;
export type Usage = z.output<typeof usage>;
