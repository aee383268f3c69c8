import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { wantsJson } from '../output/result.ts';

export function canAsk(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY && !wantsJson();
}

/** False with no question where nobody could answer, as in a script. Ctrl-C and Ctrl-D are a no. */
export async function confirmed(question: string): Promise<boolean> {
  if (!canAsk()) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = once(terminal, 'close').then(() => '');
  const answer = await Promise.race([terminal.question(`${question} [y/N] `), closed]).catch(() => '');
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
