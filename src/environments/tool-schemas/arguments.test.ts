import { expect, test } from 'vitest';
import { checkArguments } from './arguments.ts';

/** The accepted value of a tool's only argument, or the problem. */
async function check(schema: object, value: unknown): Promise<unknown> {
  const checked = await checkArguments({ properties: { v: { ...schema } } }, { v: value });
  return 'problem' in checked ? checked.problem : checked.accepted.v;
}

const BIG = 2n ** 53n;
const INTEGERS = { type: 'array', items: { type: 'integer' } };

test.for<[object, unknown, unknown]>([
  [{ type: 'integer' }, '3', 3],
  [{ type: ['string', 'integer'] }, '3', '3'],
  [{ enum: [1, 2] }, '2', 2],
  [{ type: 'integer' }, 10n ** 400n, 10n ** 400n],
  [INTEGERS, `[${BIG + 1n}]`, [BIG + 1n]],
  [{ ...INTEGERS, uniqueItems: true }, [BIG, BIG + 1n], [BIG, BIG + 1n]],
  [{ enum: [BIG + 1n] }, BIG + 1n, BIG + 1n],
  [{ type: 'number', multipleOf: 0.1 }, 0.3, 0.3],
  [{ type: 'string', format: 'postcode', pattern: '^\\d\\-\\d$' }, '1-2', '1-2'],
  [{ type: 'object', properties: { a: { default: 1 }, constructor: { type: 'string' } } }, {}, {}],
])('case %# is accepted', async ([schema, given, accepted]) => {
  expect(await check(schema, given)).toEqual(accepted);
});

test.for<[object, unknown, string]>([
  [{ type: 'integer' }, 'many', '"v" must be an integer.'],
  [{ type: 'number' }, Number.POSITIVE_INFINITY, '"v" must be a number.'],
  [{ type: 'string', maxLength: 2 }, '123', '"v" must not have more than 2 characters.'],
  [INTEGERS, '[1, "2"]', '"v[1]" must be an integer.'],
  [{ enum: [BIG + 1n] }, BIG, `"v" must be one of [${BIG + 1n}].`],
  [{ type: 'integer', maximum: 9 }, BIG, '"v" must be <= 9.'],
  [{ uniqueItems: true }, JSON.parse('[{"a":1,"b":2},{"b":2,"a":1}]'), '"v" must not have the same item twice.'],
  [{ additionalProperties: INTEGERS }, { 'a/b': [null] }, '"v["a/b"][0]" must be an integer.'],
  [{ items: [{ type: 'string' }, { const: 2 }] }, ['a', 3], '"v[1]" must be 2.'],
  [{ $defs: { n: { type: 'null' } }, items: { $ref: '#/$defs/n' } }, [1], '"v[0]" must be null.'],
  [{ type: 'integer', required: true }, 'many', '"v" must be an integer.'],
  [{ type: 'integer', $async: true }, 'many', '"v" must be an integer.'],
  [{ type: 'integer', $ref: '#' }, 'many', '"v" must be an integer.'],
])('case %# is refused', async ([schema, given, problem]) => {
  expect(await check(schema, given)).toBe(`The argument ${problem}`);
});

test('a pattern that backtracks for ever is refused, and other calls are answered meanwhile', async () => {
  const schema = { type: 'string', pattern: '^(a+)+$' };
  const stuck = check(schema, `${'a'.repeat(80)}b`);
  expect(await Promise.race([stuck, check({ type: 'integer' }, 1)])).toBe(1);
  expect(await stuck).toContain('takes too long to check. Send a shorter value that matches the pattern ^(a+)+$.');
  expect(await check(schema, 'aaa')).toBe('aaa');
});

test('a recursive union that takes exponential time is refused', async () => {
  const member = { type: 'array', items: { $ref: '#' } };
  const deep = JSON.parse(`${'['.repeat(100)}1${']'.repeat(100)}`);
  expect(await check({ anyOf: [member, { ...member, minItems: 1 }] }, deep)).toContain('takes too long to check');
});
