import * as z from 'zod';
import { quota } from '../../contract/api/quotas.ts';
import { size } from '../../formats/setting-values.ts';

export const defaultQuota = quota
  .extend({ storage: z.union([z.null(), size], 'write a size such as 500G.') })
  .partial();
