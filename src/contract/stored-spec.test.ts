import { describe, expect, test } from 'vitest';
import { sampleSpec } from '../../test/support/specs.ts';
import { DEFAULT_RUN_LIMITS } from './limits.ts';
import { remoteEnvironments, servedEnvironments, soleEnvironment, soleServedEnvironment } from './run-environment.ts';
import { parseSpec, parseSpecs, readSpec, withVersion1Fields } from './stored-spec.ts';

const SUBJECT = 'The spec of run-1';
const REMOTE = { owner: 'ann', name: 'far', version: '1', digest: 'd', split: 'train', url: 'https://far.test/key' };
const SERVED = {
  owner: 'ann',
  name: 'sums',
  version: '1',
  digest: 'd',
  archive_digest: 'a',
  protocol: 'openenv',
  serving: { split: 'eval', verifier: { kind: 'plugin', entry: 'builtin:number' } },
  tasks_digest: 't',
  task_count: 3,
  rubric: null,
};
const UPGRADED = { ...SERVED, serving: { ...SERVED.serving, driver: 'native' } };

function version1(changes: object = {}) {
  const { environments: _, ...rest } = sampleSpec();
  return { ...rest, spec_version: 1, environment: null, remote_environment: null, ...changes };
}

describe('a spec of version 1', () => {
  test.each([
    ['no environment', {}, []],
    ['a served environment', { environment: SERVED }, [UPGRADED]],
    ['a remote environment', { remote_environment: REMOTE }, [REMOTE]],
  ])('with %s becomes a current one, and keeps everything else', (_, fields, environments) => {
    expect(parseSpec(JSON.stringify(version1(fields)), SUBJECT)).toStrictEqual({ ...sampleSpec(), environments });
  });

  test('keeps its limits, and gets the defaults if it has none', () => {
    const limitsRead = (limits?: object) =>
      readSpec(version1({ supervision: { ...sampleSpec().supervision, limits } }), SUBJECT).supervision.limits;
    const own = { ...DEFAULT_RUN_LIMITS, log_bytes: 5 };
    expect(limitsRead(own)).toEqual(own);
    expect(limitsRead(undefined)).toEqual(DEFAULT_RUN_LIMITS);
  });

  test('is upgraded in a list of steps too', () => {
    const steps = parseSpecs(JSON.stringify([version1({ environment: SERVED }), sampleSpec()]), SUBJECT);
    expect(steps.map(({ environments }) => environments)).toEqual([[UPGRADED], []]);
  });
});

test.each([{ environment: SERVED }, { remote_environment: REMOTE }])(
  'a written spec has every field that 0.2.0 reads, and is read back unchanged',
  (fields) => {
    const spec = readSpec(version1(fields), SUBJECT);
    const written = JSON.stringify(withVersion1Fields(spec));
    expect(JSON.parse(written)).toMatchObject({ ...version1(fields), spec_version: 2 });
    expect(parseSpec(written, SUBJECT)).toStrictEqual(spec);
  },
);

test('a newer spec is refused', () => {
  expect(() => readSpec({ ...sampleSpec(), spec_version: 3 }, SUBJECT)).toThrow(
    'The spec of run-1 has version 3, and this build knows only up to 2. Upgrade Trainplane.',
  );
});

test.each([
  ['{"env":{"API_KEY":secret', 'it is not JSON)'],
  ['null', 'Invalid input: expected object'],
  ['{"spec_version":"1"}', 'spec_version: '],
  [JSON.stringify(version1({ environment: undefined })), 'environment: '],
  [JSON.stringify(version1({ command: 'true' })), 'command: '],
  [JSON.stringify({ ...sampleSpec(), environments: [SERVED] }), 'environments.0'],
  [JSON.stringify({ ...sampleSpec(), lineage: {} }), 'lineage.input_run_id: '],
])('a damaged spec is refused, with the place of the damage (%#)', (json, problem) => {
  expect(() => parseSpec(json, SUBJECT)).toThrow(`The spec of run-1 is damaged (${problem}`);
});

test('a list of steps that is no list is refused', () => {
  expect(() => parseSpecs('{}', SUBJECT)).toThrow('is damaged');
});

test('several environments can be listed, and code that handles only one refuses them', () => {
  const spec = readSpec({ ...sampleSpec(), environments: [UPGRADED, REMOTE] }, SUBJECT);
  expect([servedEnvironments(spec), remoteEnvironments(spec)]).toEqual([[UPGRADED], [REMOTE]]);
  for (const sole of [soleEnvironment, soleServedEnvironment])
    expect(() => sole(spec)).toThrow('the run has several: ann/sums@1, ann/far@1.');
});
