import type { Check } from '../../src/contract/api/checks.ts';
import type { Deployment } from './deployment/deployment.ts';
import { environmentFiles, type Files, jsonl } from './files.ts';

/** An environment with only these training tasks, and a built-in verifier or the body of a Python one. */
export function scoredBy(verifier: string, rows: object[], manifest: object = {}, files: Files = {}): Files {
  const entry = verifier.startsWith('builtin:') ? verifier : 'plugin/v.py:verify';
  const start = 'import difflib, re\nfrom tuneplane import sandbox\ndef verify(task, rollout):';
  const names = 'text, answer = rollout["text"], str(task.get("answer"))';
  return environmentFiles(
    { tasks: { train: 'train.jsonl' }, verifier: { kind: 'plugin', entry }, ...manifest },
    {
      'train.jsonl': jsonl(rows),
      'plugin/v.py': `${start}\n${`${names}\n${verifier}`.replace(/^/gm, '    ')}\n`,
      ...files,
    },
  );
}

export function withAnswers(...answers: unknown[]): object[] {
  return answers.map((answer, index) => ({ prompt: `Solve puzzle ${'i'.repeat(index + 1)}.`, answer }));
}

export async function shortcutsIn(site: Deployment, dir: string): Promise<Check> {
  const { stdout } = await site.tp(['env', 'check', dir, '--json']);
  const check = JSON.parse(stdout).checks?.find(({ name }: Check) => name === 'shortcuts');
  if (!check) throw new Error(`There is no such check in ${stdout}`);
  return check;
}
