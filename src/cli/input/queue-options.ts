import { type Command, InvalidArgumentError } from 'commander';
import { wholeNumber } from './options.ts';

export function withQueueOptions(command: Command): Command {
  return command
    .option('--priority <N>', 'higher goes first in the queue, up to your limit; below 0 lets others go first', integer)
    .option('--retries <N>', 'resume it up to N times after a lost node or a preemption', wholeNumber);
}

function integer(text: string): number {
  if (/^[+-]?\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number, such as 5 or -1.');
}
