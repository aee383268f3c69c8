import { expect, test } from 'vitest';
import type { JobSpec } from '../../contract/job-spec.ts';
import { requireRuntimeForPlugins } from './rules.ts';

function admitting(entry: string, version: string | undefined, containers: object | null = null) {
  const python = version && { executable: '/opt/python3', build: `linux x64 ${version} (main) [GCC 12.2.0]` };
  const environment = {
    owner: 'ann',
    name: 'sums',
    version: '1',
    serving: { driver: 'native', verifier: { kind: 'plugin', entry } },
  };
  return () =>
    requireRuntimeForPlugins({ environments: [environment], runtime: { python }, containers } as unknown as JobSpec);
}

test.each([
  [undefined, 'no python3 was found'],
  ['3.9.18', '/opt/python3 is 3.9.18'],
])('builtin:math is refused with the Python %s', (version, cause) => {
  expect(admitting('builtin:math', version)).toThrow(
    expect.objectContaining({
      code: 'runtime_unavailable',
      message: expect.stringContaining(`needs Python 3.10 or newer, and ${cause}`),
    }),
  );
});

test.each(['3.10.0', '3.14.0rc1'])('builtin:math is admitted with Python %s', (version) => {
  expect(admitting('builtin:math', version)).not.toThrow();
});

test("no other verifier needs so new a Python, and a container brings its image's", () => {
  expect(admitting('builtin:number', undefined)).not.toThrow();
  expect(admitting('plugin/v.py:verify', '3.9.18')).not.toThrow();
  expect(admitting('plugin/v.py:verify', undefined)).toThrow('has a Python plugin');
  expect(admitting('builtin:math', undefined, {})).not.toThrow();
});
