import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fixturePath, folderOf } from '../../../../test/support/files.ts';
import { verifiersLibrary } from './framework.ts';

const source = (named: string) => ({ kind: 'verifiers' as const, package: named, train: {} });

test.for([
  ['sums', '0.3.1'],
  ['word_tasks', '0.4.0'],
] as const)('the code of %s decides its release of verifiers', ([folder, release]) => {
  const { requirements } = verifiersLibrary.packagesOf(source(folder), fixturePath('verifiers'));
  expect(requirements).toEqual([`verifiers==${release}`]);
});

test("a folder's own virtual environment and tests say nothing of its API", () => {
  const loader = 'def load_environment(): ...';
  const files = { 'a/.venv/b.py': loader, 'a/tests/b.py': loader, 'a/a.py': 'import verifiers.v1 as vf' };
  const packages = verifiersLibrary.packagesOf(source('a'), folderOf({ ...files, 'a/pyproject.toml': '' }));
  expect(packages).toMatchObject({ requirements: ['verifiers==0.4.0'], listedIn: 'a/pyproject.toml' });
});

test('a name without a version is a folder, and is never looked up on PyPI', () => {
  expect(() => verifiersLibrary.packagesOf(source('my_env'), folderOf())).toThrow('as in "my_env>=0"');
  expect(verifiersLibrary.folderOf(source('my-env[extra]>=1.0,<2'))).toBeUndefined();
});

test('an import takes a folder or a published package, and nothing else', () => {
  expect(verifiersLibrary.import('my-env').source).toMatchObject({ package: 'my-env>=0' });
  expect(verifiersLibrary.import('my-env==1.2')).toMatchObject({ name: 'my-env', source: { package: 'my-env==1.2' } });
  expect(() => verifiersLibrary.import('someone/my-env')).toThrow('Download one from the Environments Hub');
  const other = join(folderOf({ 'a/a.py': 'print(1)' }), 'a');
  expect(() => verifiersLibrary.import(other)).toThrow('is not an environment of verifiers');
});
