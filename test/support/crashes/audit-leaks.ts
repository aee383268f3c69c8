import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Findings } from './audit-runs.ts';
import { lookFor, type Site } from './site.ts';
import { victimsAmong } from './victims.ts';

/** Below the home: what lasts only as long as a push, a build or a run. */
const TEMPORARY = /^state\/runs\/|^storage\/(scratch|runs\/[^/]+\/work)\/|(^|\/)(incoming\/|trainplane-)|\.draft$/;
const TIDYING_MS = 20_000;

/** What is still held once every run has ended, and the server has had time to tidy up. */
export async function auditLeaks(site: Site): Promise<Findings> {
  await lookFor(async () => (await leaks(site)).length === 0, { everyMs: 300, forMs: TIDYING_MS });
  return leaks(site);
}

async function leaks({ deployment, enclosure, api }: Site): Promise<Findings> {
  const { home } = deployment.home;
  const filesIn = (dir: string): string[] =>
    entriesOf(enclosure.path(dir)).flatMap((entry) => {
      const path = join(dir, entry.name);
      if (enclosure.borrowed.includes(path)) return [];
      return entry.isDirectory() ? filesIn(path) : path;
    });
  const files = [...filesIn('/tmp'), ...filesIn(home).filter((path) => TEMPORARY.test(relative(home, path)))];
  const members = enclosure.members();
  const [server] = victimsAmong(members, 'server');
  const strays = members.filter((member) => member !== server);
  const { gpus, jobs } = (await api.account()).usage;
  return [
    ...strays.map(({ words }) => `leaks: a process is left: ${words.join(' ').slice(0, 200)}`),
    ...(gpus + jobs > 0 ? [`leaks: ${gpus} GPUs and ${jobs} jobs still count against the quota`] : []),
    ...(files.length > 0 ? [`leaks: ${files.length} temporary files are left: ${files.slice(0, 5).join(', ')}`] : []),
  ];
}

/** A folder may be removed while it is read. */
function entriesOf(dir: string) {
  try {
    return readdirSync(dir, { withFileTypes: true });
  } catch {
    return [];
  }
}
