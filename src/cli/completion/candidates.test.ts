import { expect, onTestFinished, test, vi } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { buildProgram } from '../program.ts';
import { candidatesFor } from './candidates.ts';

const program = await buildProgram('tp');

function offered(line: string, files: Record<string, string> = {}): string {
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(folderOf(files));
  onTestFinished(() => cwd.mockRestore());
  const offer = candidatesFor(program, line);
  return offer === 'files' ? 'FILES' : offer.map(({ value }) => value).join(' ');
}

test.for([
  ['tp co', 'compare console completion'],
  ['tp --json job  st', 'status stop stop-sweep'],
  ['tp help jo', 'job'],
  ['tp job logs --no', '--no-follow'],
  ['tp job ls --j', '--json'],
  ['tp job ls --state st', 'starting stopping stopped'],
  ['tp job ls --state=r', '--state=running'],
  ['tp job samples --fault --stat', '--status'],
  ['tp admin set-role alice ', 'admin operator viewer'],
  ['tp admin set-role "alice smith" v', 'viewer'],
  ["tp admin set-role alice 'v", 'viewer'],
  ['tp submit a --then ', 'eval export'],
  ['tp submit a --set --', ''],
  ['tp new a --method trl/', 'trl/grpo trl/sft trl/dpo trl/kto'],
  ['tp env push ', 'FILES'],
  ['tp job download -o ', 'FILES'],
  ['tp submit ./', 'FILES'],
  ['tp job status ', ''],
  ['tp nonsense ', ''],
  ['tp job ls --nonsense=', ''],
])('"%s" is offered "%s"', ([line = '', expected]) => {
  expect(offered(line)).toBe(expected);
});

test("a project's experiments are offered, but for one whose name a shell would run", () => {
  const project = { 'tuneplane.yaml': 'name: a', 'experiments/one/config.yaml': '', 'experiments/a;b/config.yaml': '' };
  expect(offered('tp submit --profile h200:8 ', project)).toBe('one');
  expect(offered('tp job ls --exp ', project)).toBe('one');
  expect(offered('tp submit one ', project)).toBe('');
  expect(offered('tp new ', project)).toBe('');
  expect(offered('tp submit ', { ...project, 'tuneplane.yaml': '[' })).toBe('');
  expect(offered('tp submit ')).toBe('');
});
