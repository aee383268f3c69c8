import { InvalidArgumentError } from 'commander';

/** For a flag that may be given more than once. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number.');
}

export function anyNumber(text: string): number {
  if (text.trim() && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give a number.');
}

export const WAIT = ['--wait', 'follow the log, and exit with 1 unless the run succeeds'] as const;
