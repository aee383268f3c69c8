import * as z from 'zod';
import { quota } from '../../contract/api/quotas.ts';
import { size } from '../../formats/setting-values.ts';
import { suggestion } from '../../text/spelling.ts';

export const defaultQuota = quota
  .extend({ storage: z.union([z.null(), size], 'write a size such as 500G.') })
  .partial();

/** A misspelt profile would be a limit on nothing. Profiles that are detected and not listed cannot be checked here. */
export function checkQuotaProfiles(
  { profiles, default_quota: limits }: { profiles?: object | null; default_quota: z.output<typeof defaultQuota> },
  context: z.RefinementCtx,
): void {
  if (!profiles) return;
  const known = ['cpu', ...Object.keys(profiles)];
  for (const name of [...(limits.profiles ?? []), ...Object.keys(limits.profile_gpus ?? {})]) {
    const message = `there is no profile "${name}". ${suggestion(name, known)}`;
    if (!known.includes(name)) context.addIssue({ code: 'custom', path: ['default_quota'], message });
  }
}
