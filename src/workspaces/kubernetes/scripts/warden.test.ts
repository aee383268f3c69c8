import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { WARDEN } from './warden.ts';

const COUNTERS = { charged: '200\n', details: 'anon 50\n', count: '3\n' };

test.for([
  ['no counter', ''],
  ['charged', 'exit'],
  ['details', 'exit'],
  ['count', 'exit'],
])('with %s unreadable, the cause to end a task is "%s"', ([missing, cause]) => {
  const cwd = mkdtempSync(join(tmpdir(), 'warden-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [name, text] of Object.entries(COUNTERS)) if (name !== missing) writeFileSync(join(cwd, name), text);
  const script = `${WARDEN.match(/^check_\w+\(\) \{$.*?^\}$/gms)?.join('\n')}
    kill() { :; }
    charged=charged details=details count=count memory=100 processes=9 cause=
    check_limits; printf %s "$cause"`;
  expect(execFileSync('sh', ['-c', script], { cwd, encoding: 'utf8', stdio: 'pipe' })).toBe(cause);
});
