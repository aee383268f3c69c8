// Adding a driver or a verifier kind takes its own code and one line in a list. The mocks below are those two lines.
import { expect, test, vi } from 'vitest';
import { checkFolder } from '../../../src/cli/environments/check-folder.ts';
import { servingOf } from '../../../src/environments/drivers/catalog/lookup.ts';
import { readEnvironmentFolder } from '../../../src/environments/package/read-folder.ts';
import { driverContract, type Terms } from '../../support/drivers/contract.ts';
import { nativeSubject } from '../../support/drivers/native.ts';
import { errorFrame, serveFiles } from '../../support/episodes/served.ts';
import { environmentFiles, folderOf } from '../../support/files.ts';

vi.mock('../../../src/environments/drivers/catalog/list.ts', async (original) => {
  const { toyDriver } = await import('../../support/drivers/toys.ts');
  const z = await import('zod');
  // A second driver that shares the key "source", as each framework's will.
  const keys = { source: z.strictObject({ kind: z.literal('other') }).optional() };
  const other = { ...toyDriver, name: 'other', keys, claims: () => false };
  return { DRIVERS: [...Object(await original()).DRIVERS, toyDriver, other] };
});
vi.mock('../../../src/environments/verifiers/catalog/list.ts', async (original) => {
  const { toyVerifier } = await import('../../support/drivers/toys.ts');
  return { VERIFIER_KINDS: [...Object(await original()).VERIFIER_KINDS, toyVerifier] };
});

const toyFiles = (source: Terms & { sandboxed?: boolean }, more = {}) => ({
  'environment.yaml': JSON.stringify({ name: 'dial', version: '1', source: { kind: 'toy', ...source }, ...more }),
});
const unlock = { tool_calls: [{ name: 'unlock', arguments: {} }] };
const set = (to: number) => ({ tool_calls: [{ name: 'set', arguments: JSON.stringify({ to }) }] });

driverContract('a toy driver', {
  driver: 'toy',
  files: toyFiles,
  play: { answer: (sum) => [unlock, set(sum), { text: 'Yes.' }], crash: [{ text: 'crash' }], hang: [{ text: 'hang' }] },
});

driverContract(
  'a toy verifier kind',
  nativeSubject(() => ({ verifier: { kind: 'near', within: 2 } })),
);

test('a driver writes its own opening, changes its tools, speaks after tool calls and names components', async () => {
  const { connect, episodes } = await serveFiles(toyFiles({ train: [111] }));
  const wire = await connect();
  const opening = [
    { role: 'system', content: 'Use the dial.' },
    { role: 'user', content: 'Add 7000 to 111.' },
  ];
  const names = ({ data }: { data: { observation: { tools: { name: string }[] } } }) =>
    data.observation.tools.map(({ name }) => name);
  const first = await wire.reset();
  expect(first.data.observation).toMatchObject({ prompt: 'Add 7000 to 111.', messages: opening });
  expect(names(first)).toEqual(['unlock']);
  expect(names(await wire.step({ type: 'turn', ...unlock }))).toEqual(['unlock', 'set']);
  expect(names(await wire.step({ type: 'list_tools' }))).toEqual(['unlock', 'set']);
  const question = { role: 'user', content: 'Is that all?' };
  expect((await wire.step({ type: 'turn', ...set(7111) })).data.observation.messages).toEqual([
    { role: 'tool', tool_call_id: 'call00001', name: 'set', content: 'Did set.' },
    question,
  ]);
  await wire.say('Yes.');
  expect(episodes).toMatchObject([
    { opening, reward: 1, components: { exact: 1, unlocked: 1 }, steps: [{}, { messages: [question] }, {}] },
  ]);
});

test('NaN from a driver is a fault, and the rollout is left to be replayed', async () => {
  const { connect, episodes } = await serveFiles(toyFiles({ train: [111] }));
  const wire = await connect();
  await wire.reset();
  expect(await wire.say('NaN')).toMatchObject(errorFrame('EPISODE_FAULTED'));
  expect(episodes).toMatchObject([{ status: 'faulted', reward: null, finished: false }]);
});

test("an episode that cannot be opened is a recorded fault, and takes an evaluation's attempt", async () => {
  const { connect, episodes } = await serveFiles(toyFiles({ train: [0, 111] }), { samples: 1 });
  const wire = await connect();
  expect(await wire.reset({ index: 0 })).toMatchObject(errorFrame('EPISODE_FAULTED'));
  expect(episodes).toMatchObject([{ status: 'faulted', attempt: 1, fault: { message: 'the dial is stuck' } }]);
  expect((await wire.reset({ index: 1 })).type).toBe('observation');
});

test('a driver that needs the sandbox makes its run require one', async () => {
  for (const sandboxed of [true, false]) {
    const { manifest } = await readEnvironmentFolder(folderOf(toyFiles({ train: [111], sandboxed })));
    expect(servingOf(manifest, 'train', 'dial').sandbox_required).toBe(sandboxed);
  }
});

test("the manifest's messages know the new keys", async () => {
  const read = (files: Record<string, string | Uint8Array>) => readEnvironmentFolder(folderOf(files));
  await expect(read(toyFiles({ train: [1] }, { tools: 'plugin/t.py:T' }))).rejects.toThrow(
    'tools: this key belongs to "protocol: openenv". Change the manifest to that',
  );
  await expect(read(environmentFiles({ verifier: 'near' }))).rejects.toThrow('plugin, rubric, endpoint and near');
});

test('"tp env check" probes a new verifier kind', async () => {
  vi.stubEnv('TUNEPLANE_HOME', folderOf());
  const check = async (within: number) =>
    Object((await checkFolder(folderOf(environmentFiles({ verifier: { kind: 'near', within } })), {})).json);
  expect((await check(2)).ok).toBe(true);
  expect((await check(1e6)).checks).toContainEqual(expect.objectContaining({ name: 'wrong', status: 'failed' }));
});
