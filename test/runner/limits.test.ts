import { expect, test } from 'vitest';
import { MAX_METRIC_NAMES, MIB } from '../../src/contract/limits.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { expectFloodIsSurvived, FLOODS } from '../support/deployment/log-flood.ts';
import { peakMibOf, withHeapOf } from '../support/machine/memory.ts';

const LIMITS = { log_limit: '2M', metric_limit: '4M', sample_limit: '20M' };
// Hardware samples are stored even when the job has used up its metric names, so none may be taken while we count those.
const site = Deployment.forSuite({ ...LIMITS, monitor_interval: '1h' }, withHeapOf(200));

test.each(FLOODS)('a job that prints %s keeps its head and its tail, and goes on', async (_, flood) => {
  await expectFloodIsSurvived(site, { flood, printed: 100 * MIB, limit: 2 * MIB });
});

/** The loop ends only when the SDK says that the server wants no more. */
const ENDLESS_PYTHON = `
import contextlib, io, itertools, time
from tuneplane import report

def until_refused(send):
    with contextlib.redirect_stderr(io.StringIO()) as said:
        for step in itertools.takewhile(lambda _: not said.getvalue(), range(600)):
            send(step)
            report.finish()
    print(said.getvalue())

report.log({"loss": 1}, step=0)
report.log({f"{'x' * 400}{n}": 1 for n in range(11_000)})
until_refused(lambda step: report.log({"loss": 2, **{f"name-{step}-{n}": n for n in range(8000)}}))
until_refused(lambda step: report.log_samples(["\\n" * 4_000_000 + "1234567890123456789"]))
`;

test('endless metrics, names and samples are cut off with alerts, and what was kept can be read', async () => {
  const run = await site.run(`submit ${site.experiment('python3 endless.py', { 'endless.py': ENDLESS_PYTHON })}`);
  expect(run.log).toMatch(/limit on metrics records.*limit on sample records/s);
  expect(run.alerts.map(({ code }) => code)).toEqual([
    'records_dropped',
    'metric_names_limit',
    'metric_limit',
    'sample_limit',
  ]);
  expect(await site.api().series(run.run_id)).toHaveLength(MAX_METRIC_NAMES);
  // A name that the run has already goes on after new ones stop.
  expect(await site.api().metrics(run.run_id, { key: 'loss' })).toHaveLength(4);
  expect((await site.api().samples(run.run_id, {})).map(({ seq }) => seq)).toEqual([1, 2]);
  expect(peakMibOf(site.address.pid)).toBeLessThan(500);
});

test('the JavaScript SDK stops spooling at the limit too', async () => {
  const own = Deployment.forTest({ sample_limit: '1M' });
  const script = `import { report } from 'tuneplane';
for (let step = 0; step < 8; step++) { report.logSamples(['x'.repeat(400_000)]); await report.finish(); }`;
  const run = await own.run(`submit ${own.experiment('node endless.mjs', { 'endless.mjs': script })}`);
  expect(run.log).toContain('limit on sample records');
  expect(await own.api().samples(run.run_id, {})).toHaveLength(2);
});
