import { basename } from 'node:path';
import { inspect } from 'node:util';
import { CommanderError } from 'commander';
import { errnoOf, messageOf, TrainplaneError } from '../contract/errors.ts';
import { note, print, wantsJson } from './output/result.ts';
import { buildProgram } from './program.ts';

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => process.exit(errnoOf(error) === 'EPIPE' ? 0 : 1));

void main();

async function main(): Promise<void> {
  try {
    const asked = process.argv.slice(2).find((word) => !word.startsWith('-'));
    const program = await buildProgram(basename(process.argv[1] ?? '') === 'sf' ? 'sf' : 'tp', asked);
    await program.parseAsync();
  } catch (thrown) {
    if (!(thrown instanceof CommanderError && thrown.exitCode === 0)) report(thrown);
  }
}

function report(thrown: unknown): void {
  const { code, message, isRefusal } = asUserError(thrown);
  if (process.env.TUNEPLANE_DEBUG) note(inspect(thrown));
  if (wantsJson()) print({ json: { error: { code, message } }, text: '' });
  else note(`error: ${message} [${code}]`);
  process.exitCode = isRefusal ? 2 : 1;
}

function asUserError(thrown: unknown): TrainplaneError {
  if (thrown instanceof TrainplaneError) return thrown;
  if (!(thrown instanceof CommanderError)) return new TrainplaneError('failed', messageOf(thrown));
  const problem = thrown.code === 'commander.help' ? 'a command is missing' : thrown.message.replace(/^error: /, '');
  return new TrainplaneError(
    'usage',
    `${problem.replace(/\n/g, ' ').replace(/\.$/, '')}. Add --help to see the usage.`,
  );
}
