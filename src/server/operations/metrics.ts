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

/** No label names a user or a run. The gauges of runs are the deployment's, and so the same on every replica. */
export function collectMetrics(api: Api, db: Db): Registry {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  const requests = new Histogram({
    ...{ name: 'trainplane_request_seconds', help: "This replica's API requests", registers },
    labelNames: ['method', 'route', 'status'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2, 10],
  });
  api.addHook('onResponse', async ({ method, routeOptions }, { statusCode, elapsedTime }) => {
    requests.observe({ method, route: routeOptions.url ?? 'none', status: statusCode }, elapsedTime / 1000);
  });

  const byState = (name: string, help: string, measure: (runs: LiveRun[]) => number) =>
    new Gauge({
      ...{ name, help, registers, labelNames: ['state'] },
      async collect() {
        const runs = await liveRuns(db);
        for (const state of LIVE_STATES) this.set({ state }, measure(runs.filter((run) => run.state === state)));
      },
    });
  const total = (key: 'gpus' | 'scored' | 'faulted') => (runs: LiveRun[]) =>
    runs.reduce((sum, run) => sum + run[key], 0);
  byState('trainplane_runs', 'Runs that have not ended', (runs) => runs.length);
  byState('trainplane_gpus', 'The GPUs that they hold or wait for', total('gpus'));
  byState('trainplane_scored_episodes', 'Their scored episodes', total('scored'));
  byState('trainplane_faulted_episodes', 'Their faulted episodes', total('faulted'));
  byState('trainplane_oldest_run_seconds', 'Since the oldest of them was submitted', ([oldest]) =>
    oldest ? (Date.now() - Date.parse(oldest.created_at)) / 1000 : 0,
  );
  registry.registerMetric(supervisorErrors);
  return registry;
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
