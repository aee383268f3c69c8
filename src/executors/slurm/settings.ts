import * as z from 'zod';
import type { NodeRequest } from '../../contract/executor.ts';
import { absolutePath, duration, scalarText } from '../../formats/setting-values.ts';

export const slurmSettings = z.strictObject({
  bin: absolutePath.optional(),
  conf: absolutePath.optional(),
  bubblewrap: z.boolean().default(true),
  poll_interval: duration.default(5),
});

export const slurmProfile = z
  .object({
    partition: scalarText,
    account: scalarText,
    qos: scalarText,
    constraint: scalarText,
    gres: z.string().regex(/^[\w-]+(:(?!\d+$)[\w.-]+)?$/, 'write it without a count, such as gpu:h200.'),
  })
  .partial();

export type SlurmSettings = z.output<typeof slurmSettings>;
export type SlurmRequest = NodeRequest & z.output<typeof slurmProfile>;
