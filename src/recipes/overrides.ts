// From config.yaml to the `key=value` arguments of a framework that is configured with Hydra or OmegaConf.

import { TrainplaneError } from '../contract/errors.ts';
import { isJsonObject, type JsonObject } from '../contract/json.ts';

/** Hydra has a grammar of its own for values. OmegaConf's `from_cli` reads each as YAML. */
export type Dialect = 'hydra' | 'omegaconf';

/** Keys that only the platform sets, each with what the user should do instead. */
export type DecidedKeys = Record<string, string>;

const KEY = /^(\+\+?)?[A-Za-z_][\w-]*(\.[\w-]+)*$/;

/**
 * Nested and dotted keys alike become dotted; `+key` and `++key` keep their mark. Where both spell one key the more
 * nested wins, since that is what `--set` writes.
 */
export function flattenKeys(config: JsonObject, configName: string): JsonObject {
  const flat: JsonObject = {};
  for (const { path, value } of leavesOf(config, []).sort((a, b) => a.path.length - b.path.length)) {
    const mark = path.map((part) => /^\+*/.exec(part)?.[0]).findLast(Boolean) ?? '';
    const key = mark + path.map((part) => part.replace(/^\+*/, '')).join('.');
    if (!KEY.test(key)) {
      throw new TrainplaneError(
        'invalid_input',
        `${configName}: "${key}" cannot be passed as a setting. Use letters, digits, "_" and "-", with dots between.`,
      );
    }
    flat[key] = value;
  }
  return flat;
}

/** One argument for each dotted key. Text stays text, but `${...}` in it is still OmegaConf's to resolve. */
export function formatOverrides(settings: JsonObject, dialect: Dialect): string[] {
  return Object.entries(settings).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${formatValue(value, dialect)}`,
  );
}

/** A value that only the job knows, which OmegaConf reads from its variables. */
export function fromJob(variable: string, below = ''): string {
  return `\${oc.env:${variable}}${below}`;
}

/** Refuses an override of a decided key, of one inside it, or of a whole section that holds one. */
export function refuseDecidedKeys(overrides: string[], decided: DecidedKeys, source: string): void {
  for (const key of overrides.map(keyOf)) {
    const clash = Object.keys(decided).find((own) => `${key}.`.startsWith(`${own}.`) || own.startsWith(`${key}.`));
    if (clash === undefined) continue;
    const what = clash.length > key.length ? `${key}, and with it ${clash}` : key;
    throw new TrainplaneError('invalid_input', `${source} sets ${what}, which the platform decides. ${decided[clash]}`);
  }
}

/** The key that an override sets, adds or deletes. Hydra's `group@key=choice` sets `key`. */
export function keyOf(override: string): string {
  const [target = ''] = override.split('=');
  return target.replace(/^.*@|^[+~]+/, '').trim();
}

function leavesOf(value: unknown, path: string[]): { path: string[]; value: unknown }[] {
  if (!isJsonObject(value)) return [{ path, value }];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

function formatValue(value: unknown, dialect: Dialect): string {
  if (typeof value === 'string') return dialect === 'hydra' ? quoteForHydra(value) : JSON.stringify(value);
  if (typeof value === 'number') return formatNumber(value, dialect);
  if (Array.isArray(value)) return `[${value.map((item) => formatValue(item, dialect)).join(',')}]`;
  if (!isJsonObject(value)) return String(value);
  const formatKey = (key: string) =>
    dialect === 'hydra' ? key.replace(/[\\()[\]{}:=, ]/g, '\\$&') : JSON.stringify(key);
  const pairs = Object.entries(value).map(([key, inner]) => `${formatKey(key)}: ${formatValue(inner, dialect)}`);
  return `{${pairs.join(',')}}`;
}

/** Hydra takes a backslash literally, except in a run of them that a quote follows. */
function quoteForHydra(text: string): string {
  return `"${text.replace(/\\+("|$)|"/g, (run) => run.replace(/./g, '\\$&'))}"`;
}

function formatNumber(value: number, dialect: Dialect): string {
  // To YAML 1.1, 1e-7 is text and only 1.0e-7 a number.
  if (Number.isFinite(value)) return String(value).replace(/^(-?\d+)e/, '$1.0e');
  const word = Number.isNaN(value) ? 'nan' : 'inf';
  return `${value < 0 ? '-' : ''}${dialect === 'hydra' ? '' : '.'}${word}`;
}
