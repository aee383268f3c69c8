import { basename } from 'node:path';
import type { Member } from './enclosure.ts';
import type { Victim } from './schedule.ts';

type Test = (member: Member) => boolean;

const runs =
  (program: string): Test =>
  ({ words: [interpreter = '', ...words] }) =>
    /^(node|python)/.test(basename(interpreter)) && words.some((word) => basename(word) === program);
const runsPythonPlugin = runs('tuneplane._plugins.host');

const IS_VICTIM: Record<Victim, Test> = {
  server: runs('server.js'),
  runner: runs('runner.js'),
  'episode server': runs('episode-server.js'),
  'plugin worker': runs('plugin-worker.js'),
  'plugin host': (member) => runs('plugin-host.js')(member) || runsPythonPlugin(member),
  push: (member) => runs('tp')(member) && member.words.includes('push'),
};

export function victimsAmong(members: Member[], victim: Victim): Member[] {
  // A fork looks like its parent: a Python worker for good, and any other child for an instant.
  const isFork = ({ parent, words }: Member) =>
    members.find(({ pid }) => pid === parent)?.words.join() === words.join();
  return members.filter((member) =>
    isFork(member) ? victim === 'plugin worker' && runsPythonPlugin(member) : IS_VICTIM[victim](member),
  );
}

/** The run whose runner it is, or descends from. */
export function runOf(member: Member | undefined, members: Member[]): string | undefined {
  if (!member) return undefined;
  if (IS_VICTIM.runner(member)) return basename(member.words.findLast(Boolean) ?? '');
  const parent = members.find(({ pid }) => pid === member.parent);
  return runOf(parent, members);
}
