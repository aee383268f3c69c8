import { parseDocument } from 'yaml';
import { isJsonObject, type JsonObject } from '../contract/json.ts';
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

function settingOf(key: string, config: JsonObject, overrides: string[]): unknown {
  let value = valueAt(config, key.split('.'));
  for (const override of overrides) {
    const [target = '', ...rest] = override.split('=');
    // The job reads the value with PyYAML, to which "no" and "off" are false.
    const given = () => parseDocument(rest.join('='), { version: '1.1' }).toJS();
    if (`${key}.`.startsWith(`${target}.`)) value = valueAt(given(), key.split('.').slice(target.split('.').length));
    else if (target.startsWith(`${key}.`)) value = true;
  }
  return value;
}

function valueAt(root: unknown, path: string[]): unknown {
  return path.reduce((section, name) => (isJsonObject(section) ? section[name] : undefined), root);
}
