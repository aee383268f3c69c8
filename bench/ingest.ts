// Metric points a second, from one client that sends a batch when the last has been committed to SQLite.
import { Transport } from '../src/client/transport.ts';
import { type Finding, inTurns, median, timeMs } from './measure.ts';
import { pythonWith, withPeer } from './peers.ts';
import { type HeldJob, type Site, withSite } from './site.ts';

const MLFLOW = 'mlflow==3.18.2';
const ROUNDS = 5;
const METRICS = Array.from({ length: 10 }, (_, index) => `train/metric_${index}`);
/** MLflow takes at most 1,000 points at a time. */
const SHAPES = [
  { steps: 100, batches: 20 },
  { steps: 1, batches: 200 },
];

interface Tracker {
  log(steps: number[]): Promise<unknown>;
  storedSteps(): Promise<number>;
}

export function ingest(): Promise<Finding[]> {
  return withSite(async (site) => {
    const command = [...(await pythonWith(MLFLOW)), 'bench/peers/mlflow_server.py', site.project];
    return withPeer(command, async ({ url }) => {
      const trackers = { ours: ourTracker(site, await site.hold()), mlflow: await mlflowTracker(url) };
      const logged = { ours: 0, mlflow: 0 };
      const findings: Finding[] = [];
      for (const { steps, batches } of SHAPES) {
        const rateOf = (name: keyof typeof trackers) => async () => {
          const tookMs = await timeMs(async () => {
            for (let batch = 0; batch < batches; batch++)
              await trackers[name].log(Array.from({ length: steps }, () => logged[name]++));
          });
          return (1000 * batches * steps * METRICS.length) / tookMs;
        };
        const { ours, mlflow } = await inTurns(ROUNDS, { ours: rateOf('ours'), mlflow: rateOf('mlflow') });
        findings.push({
          work: `Metric ingest, batches of ${(steps * METRICS.length).toLocaleString('en')}`,
          unit: 'points/s',
          ours: median(ours),
          peer: ['MLflow', median(mlflow)],
          target: ['at least', 5],
        });
      }
      for (const name of ['ours', 'mlflow'] as const) {
        if ((await trackers[name].storedSteps()) !== logged[name]) throw new Error(`Points are missing from ${name}.`);
      }
      return findings;
    });
  });
}

function ourTracker(site: Site, { runId, variables }: HeldJob): Tracker {
  const http = new Transport(() => ({
    url: variables.TUNEPLANE_JOB_ENDPOINT ?? '',
    token: variables.TUNEPLANE_JOB_TOKEN,
  }));
  let start = 0;
  return {
    async log(steps) {
      const lines = steps.map((step) => {
        const values = Object.fromEntries(METRICS.map((key) => [key, Math.random()]));
        return JSON.stringify({ type: 'metrics', step, time: Date.now() / 1000, values });
      });
      const body = { sender: 'bench', start, end: start + lines.length, lines };
      start = (await http.json<{ position: number }>('POST', '/reports', { body })).position;
    },
    storedSteps: async () => (await site.api.series(runId)).find(({ name }) => name === METRICS[0])?.count ?? 0,
  };
}

async function mlflowTracker(url: string): Promise<Tracker> {
  const http = new Transport(() => ({ url: `${url}/api/2.0/mlflow` }));
  const created = await http.json<{ run: { info: { run_id: string } } }>('POST', '/runs/create', {
    body: { experiment_id: '0', start_time: Date.now() },
  });
  const { run_id } = created.run.info;
  return {
    log(steps) {
      const metrics = steps.flatMap((step) =>
        METRICS.map((key) => ({ key, step, value: Math.random(), timestamp: Date.now() })),
      );
      return http.json('POST', '/runs/log-batch', { body: { run_id, metrics } });
    },
    async storedSteps() {
      const query = { run_id, metric_key: METRICS[0], max_results: 25_000 };
      return (await http.json<{ metrics: unknown[] }>('GET', '/metrics/get-history', { query })).metrics.length;
    },
  };
}
