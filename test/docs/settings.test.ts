import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { executorSettings } from '../../src/executors/catalog/settings.ts';
import { profile } from '../../src/server/settings/profile.ts';
import { settingsSchema } from '../../src/server/settings/schema.ts';

const engines = Object.values(executorSettings.shape).flatMap((engine) => Object.keys(engine.unwrap().shape));

/** The words in the first column of the pages' tables. */
function keysIn(pages: string[]): string[] {
  const text = pages.map((page) => readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8')).join('\n');
  return (text.match(/^\|[^|]*/gm) ?? []).flatMap((cell) => cell.match(/\w+/g) ?? []);
}

test.each([
  ['server.yaml', Object.keys(settingsSchema.shape), ['server.md']],
  ['a profile', Object.keys(profile.shape), ['server.md', 'executors.md']],
  ['an executor', engines, ['executors.md']],
  ['the judge', Object.keys(settingsSchema.shape.judge.unwrap().shape), ['verifiers.md']],
  ['the sign-in provider', Object.keys(settingsSchema.shape.oidc.unwrap().shape), ['teams.md']],
])('every key of %s has a row in the manual', (_, keys, pages) => {
  expect(keys.filter((key) => !keysIn(pages).includes(key))).toEqual([]);
});
