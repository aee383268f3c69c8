import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { ACTIVE_STATES } from '../../contract/run-state.ts';
import type { Db } from '../db/tables.ts';
import type { Api } from '../http/api.ts';

const LIVE_STATES = ['queued', ...ACTIVE_STATES] as const;

export const supervisorErrors = new Counter({
  name: 'trainplane_supervisor_errors_total',
  help: 'Failures in scheduling or watching runs',
  registers: [],
});

const total = (key: 'gpus' | 'scored' | 'faulted') => (runs: LiveRun[]) => runs.reduce((sum, run) => sum + run[key], 0);
const ageOfOldest = ([oldest]: LiveRun[]) => (oldest ? (Date.now() - Date.parse(oldest.created_at)) / 1000 : 0);

/** These are the deployment's, and so the same on every replica. */
const RUN_GAUGES: [name: string, help: string, measure: (runs: LiveRun[]) => number][] = [
  ['trainplane_runs', 'Runs that have not ended', (runs) => runs.length],
  ['trainplane_gpus', 'The GPUs that they hold or wait for', total('gpus')],
  ['trainplane_scored_episodes', 'Their scored episodes', total('scored')],
  ['trainplane_faulted_episodes', 'Their faulted episodes', total('faulted')],
  ['trainplane_oldest_run_seconds', 'Since the oldest of them was submitted', ageOfOldest],
];

/** Gives the function that answers a scrape. No label names a user or a run. */
export function collectMetrics(api: Api, db: Db): () => Promise<{ contentType: string; text: string }> {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  const requests = new Histogram({
    name: 'trainplane_request_seconds',
    help: "This replica's API requests",
    registers,
    labelNames: ['method', 'route', 'status'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2, 10],
  });
  api.addHook('onResponse', async ({ method, routeOptions }, { statusCode, elapsedTime }) => {
    requests.observe({ method, route: routeOptions.url ?? 'none', status: statusCode }, elapsedTime / 1000);
  });

  const gauges = RUN_GAUGES.map(([name, help, measure]) => ({
    gauge: new Gauge({ name, help, registers, labelNames: ['state'] }),
    measure,
  }));
  registry.registerMetric(supervisorErrors);
  return async () => {
    const runs = await liveRuns(db);
    for (const state of LIVE_STATES) {
      const inState = runs.filter((run) => run.state === state);
      for (const { gauge, measure } of gauges) gauge.set({ state }, measure(inState));
    }
    return { contentType: registry.contentType, text: await registry.metrics() };
  };
}

type LiveRun = Awaited<ReturnType<typeof liveRuns>>[number];

function liveRuns(db: Db) {
  return db
    .selectFrom('runs')
    .select(['state', 'gpus', 'scored', 'faulted', 'created_at'])
    .where('state', 'in', LIVE_STATES)
    .orderBy('ordinal')
    .execute();
}
