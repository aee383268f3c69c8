// Requests to a server that holds 100,000 runs, against the same to one that holds 100.
import { type ApiClient, apiClient } from '../src/client/api-client.ts';
import { openSqlite } from '../src/server/db/sqlite.ts';
import { type Finding, inTurns, median, timeMs } from './measure.ts';
import { type Site, withSite } from './site.ts';
import { pushSums } from './sums.ts';

const ROUNDS = 101;
const [FEW, MANY] = [100, 100_000];
const ROWS_PER_INSERT = 500;
const MINUTE_MS = 60_000;
/** The oldest runs are a member's and of another experiment, which is where a scan from the newest finds them last. */
const RARE = 20;

interface Stocked {
  admin: ApiClient;
  member: ApiClient;
  runId: string;
}

const REQUESTS: Record<string, (site: Stocked) => Promise<unknown>> = {
  'the newest': ({ admin }) => expectRuns(admin.runs({ limit: RARE })),
  "an experiment's": ({ admin }) => expectRuns(admin.runs({ limit: RARE, experiment: 'rare' })),
  'the failed': ({ admin }) => expectRuns(admin.runs({ limit: RARE, state: 'failed' })),
  "a member's own": ({ member }) => expectRuns(member.runs({ limit: RARE })),
  'all that a member may see': ({ member }) => expectRuns(member.runs({ limit: RARE, all: true })),
  "a run's status": ({ admin, runId }) => admin.run(runId),
  "an account's status": ({ admin }) => admin.account(),
};

export function listing(): Promise<Finding[]> {
  return withSite((small) =>
    withSite(async (large) => {
      const [few, many] = [await stock(small, FEW), await stock(large, MANY)];
      const findings: Finding[] = [];
      for (const [name, request] of Object.entries(REQUESTS)) {
        const times = await inTurns(ROUNDS, {
          few: () => timeMs(() => request(few)),
          many: () => timeMs(() => request(many)),
        });
        findings.push({
          work: `${MANY.toLocaleString('en')} runs stored: ${name}`,
          unit: 'ms',
          ours: median(times.many),
          peer: [`with ${FEW}`, median(times.few)],
          target: ['at most', 2],
        });
      }
      return findings;
    }),
  );
}

/** One real run, and copies of its row that go back in time at one every five minutes. */
async function stock(site: Site, count: number): Promise<Stocked> {
  await pushSums(site);
  const { run_id: runId } = await site.tp('submit', 'job', '--environment', 'sums', '--set', 'train=true', '--wait');
  const { token } = await site.api.addUser('member');
  await site.tp('server', 'stop');
  const db = openSqlite(site.home.database);
  const real = await db.selectFrom('runs').selectAll().executeTakeFirstOrThrow();
  const copyOf = (age: number) => {
    const at = new Date(Date.now() - age * 5 * MINUTE_MS).toISOString();
    const fromOldest = count - 1 - age;
    return {
      ...real,
      id: `copy-${age}`,
      ordinal: count - age,
      gpus: 8,
      created_at: at,
      started_at: at,
      ended_at: at,
      ...(fromOldest < RARE && { owner: 'member' }),
      ...(fromOldest >= RARE && fromOldest < 2 * RARE && { experiment: 'rare', state: 'failed' as const }),
    };
  };
  await db.updateTable('runs').set({ ordinal: count }).execute();
  for (let newest = 1; newest < count; newest += ROWS_PER_INSERT) {
    const rows = Array.from({ length: Math.min(ROWS_PER_INSERT, count - newest) }, (_, index) =>
      copyOf(newest + index),
    );
    await db.insertInto('runs').values(rows).execute();
  }
  await db.destroy();
  await site.tp('server', 'start');
  const { url } = site.address;
  return { admin: site.api, member: apiClient(() => ({ url, token })), runId };
}

async function expectRuns(listed: Promise<unknown[]>): Promise<void> {
  const { length } = await listed;
  if (length !== RARE) throw new Error(`${length} runs were listed, and not ${RARE}.`);
}
