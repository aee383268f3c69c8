import { expect, test } from 'vitest';
import { folderOf } from '../../../test/support/files.ts';
import { MAX_YAML_BYTES } from '../../contract/limits.ts';
import { readFacts } from './facts.ts';
import { EXPORTED_FACTS } from './layout.ts';

const FACTS = {
  lock_digest: '',
  python: { at_least: '3.10', below: '3.15' },
  interactive: false,
  dialogue: false,
  tools: [],
  executes_policy_code: false,
  inputs: [],
  system: null,
  columns: [],
  warnings: [],
};
const read = (changes: object) => readFacts(folderOf({ [EXPORTED_FACTS]: JSON.stringify({ ...FACTS, ...changes }) }));

test('the facts of an upload are held to limits', () => {
  expect(read({})).toEqual(FACTS);
  expect(() => read({ system: 'x'.repeat(MAX_YAML_BYTES) })).toThrow('takes over 4 MiB');
  expect(() => read({ more: JSON.parse(`${'['.repeat(2000)}${']'.repeat(2000)}`) })).toThrow('is nested over');
  expect(() => read({ python: { at_least: '3.10', below: '3.400000000' } })).toThrow('have not been exported');
});
