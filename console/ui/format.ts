import type { Components } from '../../src/contract/components.ts';
import { stringifyJson } from '../../src/contract/json.ts';

export const NOTHING = '–';

const SIGNIFICANT = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 });
const RELATIVE = new Intl.RelativeTimeFormat('en', { style: 'narrow' });
const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
] as const;

/** A number such as 1e20 is sent with all its digits, and so arrives as a bigint. */
export function number(given: number | bigint | null | undefined): string {
  if (given === null || given === undefined) return NOTHING;
  const value = Number(given);
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-3)) return value.toExponential(2).replace(/\.?0+e\+?/, 'e');
  return size >= 1000 ? Math.round(value).toLocaleString('en') : SIGNIFICANT.format(value || 0);
}

/** With fixed places, so that a column of them lines up. */
export function score(value: number | null | undefined, places = 3): string {
  return typeof value === 'number' && Math.abs(value) < 1000 ? value.toFixed(places) : number(value);
}

export function signed(value: number, places = 3): string {
  return `${value > 0 ? '+' : ''}${score(value, places)}`;
}

export function span([low, high]: [number, number]): string {
  return `${score(low)} to ${score(high)}`;
}

/** As in "format 1, correct 0.5". */
export function componentsText(components: Components, most = 12): string {
  const all = Object.entries(components).map(([name, value]) => `${name} ${number(value)}`);
  return [...all.slice(0, most), ...(all.length > most ? [`and ${all.length - most} more`] : [])].join(', ');
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, size)) / 10));
  return `${Number((size / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export function ago(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? UNITS[3];
  return unit === 'second' ? 'just now' : RELATIVE.format(-Math.floor(seconds / size), unit);
}

export function duration(from: string | null, to: string | null): string {
  if (!from) return NOTHING;
  const seconds = Math.max(0, Math.round(((to ? Date.parse(to) : Date.now()) - Date.parse(from)) / 1000));
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
  return minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

/** `too_hard` as "Too hard". */
export function sentence(code: string): string {
  return code.replaceAll('_', ' ').replace(/^gpu|^./, (start) => start.toUpperCase());
}

/** Text as it is, and anything else as JSON, on one line if that is short. */
export function asText(value: unknown): string {
  if (typeof value === 'string') return value;
  const line = stringifyJson(value ?? null);
  if (line.length <= 60) return line;
  return JSON.stringify(value, (_, part) => (typeof part === 'bigint' ? String(part) : part), 2);
}
