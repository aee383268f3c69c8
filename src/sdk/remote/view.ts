// Which fields of a stock observation the policy sees. It mirrors python/tuneplane/_openenv/view.py.
import { isJsonObject, type JsonObject, stringifyJson } from '../../contract/json.ts';

const MAY_GIVE_AWAY = /answer|solution|secret|target|expected|correct_|truth|gold|label|reference|hidden|oracle/i;
const BOOKKEEPING = ['metadata', 'episode_id', 'session_id', 'game_id', 'task_id', 'seed'];

type Field = [path: string, value: unknown];

export function textOf(observation: JsonObject, listed: string[] | undefined): string {
  const filled = shownOf(observation, listed).filter(([, value]) => value !== null && value !== '');
  const [[, first] = []] = filled;
  if (filled.length === 1 && typeof first === 'string') return first;
  const lines = filled.map(([path, value]) => `${path.replace(/^metadata\./, '')}: ${spell(value)}`);
  return lines.join('\n') || '(nothing to show)';
}

export function describeView(opening: JsonObject, listed: string[] | undefined): string {
  const shown = shownOf(opening, listed).map(([path]) => path);
  const hidden = [...ownFields(opening), ...metadataFields(opening)]
    .map(([path]) => path)
    .filter((path) => !shown.includes(path) && !shown.includes(path.replace(/\..*/, '')));
  const advice = listed ? '' : ' List the fields under "fields" to change that.';
  return `The policy sees these fields: ${shown.join(', ') || 'none'}. It does not see: ${hidden.join(', ') || 'none'}.${advice}`;
}

export function fieldAt(observation: JsonObject, path: string): unknown {
  return path
    .split('.')
    .reduce<unknown>((value, name) => (isJsonObject(value) ? value[name] : null) ?? null, observation);
}

export function spell(value: unknown): string {
  return typeof value === 'string' ? value : stringifyJson(value);
}

function shownOf(observation: JsonObject, listed: string[] | undefined): Field[] {
  if (listed) return listed.map((path) => [path, fieldAt(observation, path)]);
  const own = ownFields(observation);
  return safeAmong(own.length > 0 ? own : metadataFields(observation));
}

function ownFields(observation: JsonObject): Field[] {
  return Object.entries(observation).filter(([name]) => name !== 'metadata');
}

function metadataFields({ metadata }: JsonObject): Field[] {
  return Object.entries(metadata ?? {}).map(([name, value]) => [`metadata.${name}`, value]);
}

function safeAmong(fields: Field[]): Field[] {
  return fields
    .filter(([path]) => isSafe(path.replace(/.*\./, '')))
    .map(([path, value]) => [path, withoutAnswers(value)]);
}

function isSafe(name: string): boolean {
  return !BOOKKEEPING.includes(name) && !MAY_GIVE_AWAY.test(name);
}

function withoutAnswers(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutAnswers);
  return isJsonObject(value) ? Object.fromEntries(safeAmong(Object.entries(value))) : value;
}
