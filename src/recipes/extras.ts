import { parseDocument } from 'yaml';
import { isJsonObject, type JsonObject } from '../contract/json.ts';
import { keyOf } from './overrides.ts';
import type { Extra, RuntimeDefinition } from './recipe.ts';

/** The extras that a training job turns on, each with the key that does. A profile's overrides win. */
export function extrasNeeded({ extras = {} }: RuntimeDefinition, config: JsonObject, overrides: string[]) {
  return Object.entries(extras).flatMap(([name, extra]) => {
    const key = turnsOn(extra, config, overrides);
    return key ? { name, key } : [];
  });
}

/** The key that turns the extra on, if any does. */
export function turnsOn({ keys }: Extra, config: JsonObject, overrides: string[]): string | undefined {
  return keys.find((key) => settingOf(key, config, overrides));
}

/** What a dotted key comes to in the job. */
export function settingOf(key: string, config: JsonObject, overrides: string[]): unknown {
  let value = valueAt(config, key.split('.'));
  for (const override of overrides) {
    const [target, [, ...rest]] = [keyOf(override), override.split('=')];
    // The job reads the value with PyYAML, to which "no" and "off" are false.
    const given = () => parseDocument(rest.join('='), { version: '1.1' }).toJS();
    if (`${key}.`.startsWith(`${target}.`)) value = valueAt(given(), key.split('.').slice(target.split('.').length));
    else if (target.startsWith(`${key}.`)) value = true;
  }
  return value;
}

/** Some frameworks also take dotted keys, and a leading "+". As in `flattenKeys`, the more nested spelling wins. */
function valueAt(root: unknown, path: string[]): unknown {
  if (path.length === 0) return root;
  if (!isJsonObject(root)) return undefined;
  return Object.entries(root)
    .map(([key, value]) => ({ parts: key.replace(/^\++/, '').split('.'), value }))
    .filter(({ parts }) => parts.every((part, at) => part === path[at]))
    .sort((a, b) => a.parts.length - b.parts.length)
    .map(({ parts, value }) => valueAt(value, path.slice(parts.length)))
    .find((value) => value !== undefined);
}
