import { existsSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { messageOf } from '../../../src/contract/errors.ts';
import { isFinal } from '../../../src/contract/run-state.ts';
import { auditLeaks } from './audit-leaks.ts';
import { auditPushes } from './audit-pushes.ts';
import { auditRuns, type Findings } from './audit-runs.ts';
import { PARCEL_KINDS } from './parcels.ts';
import { Saboteur } from './saboteur.ts';
import { type Database, describeFault, type Fault, type Setup, scheduleOf, setupOf } from './schedule.ts';
import { lookFor, openSite, type Site } from './site.ts';
import { Workload } from './workload.ts';

/** Does the seed's faults to a deployment at work, and then holds it to every promise. */
export async function expectToSurvive(seed: number, database: Database): Promise<void> {
  const [setup, schedule] = [setupOf(seed, database), scheduleOf(seed, database)];
  const site = await openSite(setup);
  const findings = await trial(site, setup, schedule).catch((error) => [`trial: ${messageOf(error)}`]);
  const serverLog = readFileSync(site.enclosure.path(site.deployment.home.log), 'utf8').split('\n');
  const story = [
    `Replay with: CRASH_SEED=${seed} .ci/full crashes -t ${database}`,
    ...findings,
    `With ${setup.plugin}, ${setup.isConfined ? 'confined' : 'unconfined'}:`,
    ...schedule.map((fault, index) => `${index + 1}. ${describeFault(fault)}`),
    "The end of the server's log:",
    ...serverLog.filter((line) => !line.startsWith('{"level":"info"')).slice(-40),
  ];
  expect(findings, story.map((line) => line.slice(0, 300)).join('\n')).toEqual([]);
}

async function trial(site: Site, setup: Setup, schedule: Fault[]): Promise<Findings> {
  const [workload, saboteur] = [new Workload(site), new Saboteur(site)];
  await workload.start(setup);
  try {
    for (const fault of schedule) await saboteur.strike(fault);
  } finally {
    await workload.stop();
  }
  await site.tp(['server', 'start']);
  await lookFor(async () => (await site.api.runs({ limit: 1000 })).every(({ state }) => isFinal(state)));

  // What a killed process was building is cleared away by the next that builds in the same place.
  for (const kind of PARCEL_KINDS) await workload.push(kind);
  const findings = await auditRuns(site, workload.submissions, saboteur);
  const modes = new Set((await site.api.runs({ limit: 1000 })).map(({ isolation }) => isolation));
  if (modes.has(setup.isConfined ? 'none' : 'bubblewrap')) findings.push(`trial: jobs' isolation was ${[...modes]}`);
  const isOnSqlite = existsSync(site.enclosure.path(site.deployment.home.database));
  if (isOnSqlite !== (setup.database === 'SQLite')) findings.push(`trial: the server did not use ${setup.database}`);
  const serverDeaths = site.proxy.servers.length - 1;
  const serverKills = saboteur.kills.filter(({ victim }) => victim === 'server').length;
  return [
    ...findings,
    ...(await auditPushes(site, workload.parcels)),
    ...(await auditLeaks(site)),
    ...(serverDeaths > serverKills ? [`outcome: the server died ${serverDeaths} times, of ${serverKills} kills`] : []),
    ...workload.crashes.map((crash) => `outcome: a stack trace reached the user: ${crash}`),
  ];
}
