import { createInterface } from 'node:readline/promises';
import { wantsJson } from '../output/result.ts';

/** False with no question where nobody could answer, as in a script. */
export async function confirmed(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || wantsJson()) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.on('SIGINT', () => process.exit(130));
  try {
    return /^y(es)?$/i.test((await terminal.question(`${question} [y/N] `)).trim());
  } finally {
    terminal.close();
  }
}
