import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { TrainplaneError } from '../../contract/errors.ts';

/** From a prompt that shows nothing, or from a pipe. Unlike an argument, neither lands in `ps` or a shell's history. */
export async function readSecret(what: string): Promise<string> {
  const value = (process.stdin.isTTY ? await prompt(what) : await text(process.stdin)).replace(/^\uFEFF|[\r\n]+$/g, '');
  if (value) return value;
  throw new TrainplaneError('usage', `${what} is empty. Type it at the prompt, or pipe it in.`);
}

async function prompt(what: string): Promise<string> {
  const unseen = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: unseen, terminal: true });
  terminal.on('SIGINT', () => process.exit(130));
  process.stderr.write(`${what}: `);
  try {
    const lines: string[] = [];
    terminal.on('line', (line) => lines.push(line));
    await once(terminal, 'line');
    // The further lines of a pasted key follow at once, and its last may have no newline.
    for (let seen = -1; seen !== lines.length; await sleep(100)) seen = lines.length;
    return [...lines, terminal.line].join('\n');
  } finally {
    terminal.close();
    process.stderr.write('\n');
  }
}
