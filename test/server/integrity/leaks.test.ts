import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { packFiles } from '../../../src/archives/archive.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { type Files, fixturePath, jsonl } from '../../support/files.ts';

const site = Deployment.forSuite();
const bob = { as: 'bob' };
const sums = (...terms: number[]) => jsonl(terms.map((term) => ({ prompt: `What is ${term} + 7000?`, answer: 1 })));
const push = (kind: string, name: string, files: Files, ...rest: string[]) =>
  site.json([kind, 'push', name, ...rest, site.folder(files)]);
let idle = '';

beforeAll(async () => {
  await site.pushEnvironment();
  await site.addUsers('bob');
  idle = site.experiment('true');
});

test('an eval task in an archived Arrow file is refused, and data that cannot be searched is a warning', async () => {
  const saved = site.folder({ 'data.arrow': readFileSync(fixturePath('arrow/saved.arrow')) });
  await push('dataset', 'saved', { 'all.tgz': await buffer(packFiles(saved, ['data.arrow'])) }, 'v1');
  const { message } = await site.refusal(`submit ${idle} --environment sums --dataset saved`);
  expect(message).toMatch(/^all.tgz!\/data.arrow in the dataset admin\/saved@v1 .* line 3.* Unpack the archive/);

  await push('dataset', 'opaque', { 'rows.xz': 'x\0', 'model.safetensors': 'x\0' }, 'v1');
  const { warnings } = await site.json(`submit ${idle} --environment sums --dataset opaque --dry-run`);
  expect(warnings).toContainEqual(
    expect.stringMatching(/^the dataset admin\/opaque@v1 has data .*: rows.xz \([^)]+\)\./),
  );
});

test('a version that trains on what another holds out is a warning at the push, when sharing, and at --init-from', async () => {
  const overlap = expect.stringContaining(
    'train split of admin/sums@0.9.0 has 1 of the eval tasks of admin/sums@1.0.0',
  );
  const older = await site.pushEnvironment(
    { version: '0.9.0' },
    { 'train.jsonl': sums(1, 999), 'eval.jsonl': sums(2) },
  );
  expect(older.warnings).toEqual([overlap]);
  expect((await site.pushEnvironment()).warnings).toEqual([overlap]);
  const { run_id } = await site.run(`submit ${idle} --environment sums@0.9.0`);
  const own = await site.tp(`submit ${idle} --init-from ${run_id}`);
  expect(own.stderr).toContain(
    `warning: ${run_id} is already contaminated: 1 of the eval tasks of admin/sums@1.0.0 reached its lineage, as in the train split of admin/sums@0.9.0.`,
  );

  await site.api().share({ kind: 'run', ref: run_id, add: ['bob'], remove: [] });
  const bobsWarnings = async () =>
    (await site.json(`submit ${idle} --init-from ${run_id} --dry-run`, bob)).warnings.join();
  expect(await bobsWarnings()).not.toMatch(/sums|contaminated/);
  expect((await site.tp('env share sums bob')).stderr).toEqual(overlap);
  expect(await bobsWarnings()).toContain('of admin/sums@1.0.0 reached its lineage. ');
});

test('access that is lost after admission fails the run at its start, and a --then step too', async () => {
  const share = (kind: 'environment' | 'dataset' | 'volume' | 'run', ref: string, change: object) =>
    site.api().share({ kind, ref, add: [], remove: [], ...change });
  await push('dataset', 'rows', { 'a.txt': 'Nothing.' }, 'v1');
  await push('volume', 'gate', { 'a.txt': 'Nothing.' });
  await push('volume', 'notes', { 'a.txt': 'Nothing.' });
  await site.pushEnvironment({ name: 'other' });
  const { run_id: checkpoint } = await site.run(`submit ${idle}`);
  const inputs = [
    ['environment', 'other', '--environment admin/other'],
    ['dataset', 'rows', '--dataset admin/rows'],
    ['volume', 'notes', '--volume admin/notes'],
    ['run', checkpoint, `--init-from ${checkpoint}`],
  ] as const;
  for (const [kind, ref] of [...inputs, ['volume', 'gate'] as const]) await share(kind, ref, { add: ['bob'] });
  await share('environment', 'sums', { add: ['bob'], grant: 'train+eval' });
  await site.api().changeUser('bob', { quota: { jobs: 1 } });

  const waiting = site.experiment('echo ready; until [ -e "$VOLUMES_DIR/gate/open" ]; do sleep 0.1; done');
  const first = await site.start(`submit ${waiting} --volume admin/gate --environment admin/sums --then eval`, bob);
  const queued = await Promise.all(inputs.map(([, , flag]) => site.start(`submit ${idle} ${flag}`, bob)));
  await site.untilLogged(first, 'ready');
  for (const [kind, ref] of inputs) await share(kind, ref, { remove: ['bob'] });
  await share('environment', 'sums', { add: ['bob'], grant: 'train' });
  await push('volume', 'gate', { open: 'Go on.' });

  const { state, follow_up_run_ids: steps } = await site.ended(first);
  expect(state).toBe('succeeded');
  const causes = [...inputs.map(([, ref]) => ref), '--grant train+eval'];
  for (const [index, cause] of causes.entries()) {
    const id = [...queued, ...steps][index] ?? '';
    await expect.poll(async () => (await site.api('bob').run(id)).ended_at).not.toBeNull();
    const run = await site.api('bob').run(id);
    expect(run).toMatchObject({ state: 'failed', exit_code: null, reason: expect.stringContaining(cause) });
    expect(run.reason).toContain(`"tp job resume ${id}"`);
  }
  await share('dataset', 'rows', { add: ['bob'] });
  await site.run(`job resume ${queued[1]}`, bob);
});
