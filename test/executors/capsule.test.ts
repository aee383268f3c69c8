import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stageCapsule } from '../../src/executors/capsule.ts';
import { folderOf } from '../support/files.ts';

test("a capsule has every file that its programs load, and its own Node loads Kubernetes' client", async () => {
  const capsule = await stageCapsule(folderOf());
  const dist = join(capsule, 'dist');
  const loaded = readdirSync(dist)
    .filter((name) => name.endsWith('.js'))
    .flatMap((name) => [...readFileSync(join(dist, name), 'utf8').matchAll(/\brequire\("(\.\/[^"]+)"\)/g)])
    .map(([, path = '']) => path);
  expect(loaded).not.toEqual([]);
  expect(loaded.filter((path) => !existsSync(join(dist, path)))).toEqual([]);

  const script = "typeof require('./kubernetes.js').KubeConfig";
  expect(execFileSync(join(capsule, 'bin/node'), ['-p', script], { cwd: dist, encoding: 'utf8' })).toBe('function\n');
});
