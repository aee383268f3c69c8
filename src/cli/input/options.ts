import { InvalidArgumentError } from 'commander';

/** For a flag that may be given more than once. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For a flag that other commands let you repeat. Otherwise all but the last would be dropped in silence. */
export function once(value: string, earlier?: string): string {
  if (earlier === undefined) return value;
  throw new InvalidArgumentError(`It was already given as "${earlier}". Give it once.`);
}

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number.');
}

export function stepNumber(text: string): number | 'best' {
  if (text === 'best') return text;
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number, or "best".');
}

export function anyNumber(text: string): number {
  if (text.trim() && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError('Give a number.');
}

export const WAIT = ['--wait', 'follow the log, and exit with 1 unless the run succeeds'] as const;
