import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { ToolDescription } from '../../../src/contract/episode.ts';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import { errorFrame, serve } from '../../support/episodes/served.ts';
import { fixture } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { virtualEnvironment } from '../../support/machine/python.ts';

const lacksPython = await lacks('python3');

async function begin(name: string, files = {}) {
  const manifest = { tools: 'plugin/tools.py:Tools', max_steps: 100 };
  const served = await serve(manifest, { 'plugin/tools.py': fixture(`plugins/${name}`), ...files });
  const wire = await served.connect();
  await wire.reset();
  const tools: ToolDescription[] = (await wire.step({ type: 'list_tools' })).data.observation.tools;
  const schemaOf = (tool: string) => tools.find((one) => one.name === tool)?.input_schema;
  /** The result, or the mistake with its kind. */
  const answer = async (tool: string, args: object) => {
    const { result, error } = (await wire.call(tool, args)).data.observation;
    return error ? `${error.error_type}: ${error.message}` : result.data;
  };
  return { ...served, wire, tools, schemaOf, answer };
}

const POINT = {
  type: 'object',
  properties: { x: { type: 'number', description: 'Eastwards.' }, y: { type: 'number', default: 0 } },
  required: ['x'],
  additionalProperties: false,
  description: 'A place.',
};

describe.skipIf(lacksPython)("a Python tool's types", () => {
  test('are described in place, with a reference only where a type contains itself', async () => {
    const { schemaOf, tools, http } = await begin('typed_tools.py');
    expect(schemaOf('simple')?.properties).toEqual({
      a: { type: ['integer', 'null'], description: 'a' },
      b: { type: 'array', items: { type: 'string' }, description: 'b' },
      c: { type: 'object', description: 'c' },
      d: { type: ['string', 'integer'], enum: ['x', 1], description: 'd' },
      e: { description: 'e' },
      f: { type: ['number', 'string'], description: 'f', default: 1.5 },
    });
    expect(schemaOf('mark')?.properties).toEqual({
      at: { ...POINT, default: { x: 0, y: 0 } },
      color: { type: ['string', 'null'], enum: ['red', 'blue', null], description: 'color', default: 'blue' },
      size: { type: 'number', description: 'How wide.', default: 1 },
    });
    expect(schemaOf('travel')?.properties?.route?.properties).toEqual({
      stops: { type: 'array', items: POINT },
      color: { type: 'string', enum: ['red', 'blue'], default: 'red' },
      tags: { type: 'array', items: { type: 'string' }, uniqueItems: true },
      scale: { type: 'integer', default: 1 },
    });
    expect(Object.keys(schemaOf('gather')?.$defs ?? {})).toEqual(['Nested']);
    expect(Object.keys(schemaOf('compute')?.$defs ?? {})).toEqual(['Product', 'Sum']);
    expect(schemaOf('compute')?.properties?.term).toMatchObject({
      type: 'object',
      anyOf: [{ required: ['left', 'op'] }, {}],
    });

    const listed = (await http('/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/list' })).body.result.tools;
    expect(listed).toMatchObject(tools.map(({ input_schema }) => ({ inputSchema: input_schema })));
  });

  test('bound the values that are slow to build, so that a model cannot run a call into its timeout', async () => {
    const source = `from typing import Optional
class Tools:
    def keyed(self, v: dict[int, int]): return len(v)
    def maybe(self, v: list[Optional[int]]): return len(v)
    def distinct(self, v: set[int]): return len(v)
`;
    const { answer } = await begin('typed_tools.py', { 'plugin/tools.py': source });
    const upTo = (length: number) => Array.from({ length }, (_, n) => n);
    const refusal = 'invalid_args: The argument "v" is not valid: it has too many values. Send fewer.';
    expect(await answer('maybe', { v: upTo(100_001) })).toBe(refusal);
    expect(await answer('distinct', { v: upTo(10_001) })).toBe(refusal);
    expect(await answer('keyed', { v: { ...upTo(10_001) } })).toBe(refusal);
    expect(await answer('distinct', { v: upTo(10_000) })).toBe(10_000);
  });

  test('are what the arguments arrive as, at every depth', async () => {
    const { answer } = await begin('typed_tools.py');
    const cases: [string, object, string][] = [
      ['simple', { a: 1e21, b: [], c: { k: 1 }, d: 1, e: 2, f: 3 }, `[1${'0'.repeat(21)}, [], {'k': 1}, 1, 2, 3.0]`],
      ['mark', {}, "[Point(x=0.0, y=0.0), <Color.BLUE: 'blue'>, 1]"],
      ['mark', { at: '{"x": 2}', color: null, size: '3' }, '[Point(x=2.0, y=0.0), None, 3.0]'],
      [
        'travel',
        { route: { stops: [{ x: 1, y: 2 }], color: 'blue', tags: ['a'], scale: 5 } },
        "Route(stops=[Point(x=1.0, y=2.0)], color=<Color.BLUE: 'blue'>, tags={'a'}, length=5)",
      ],
      ['gather', { style: { name: 'a', level: 2 } }, "{'name': 'a', 'level': <Level.HIGH: 2>}"],
      ['gather', { style: { name: 'a' } }, "{'name': 'a'}"],
      ['gather', { span: [1] }, "Span(start=1.0, color=<Color.BLUE: 'blue'>)"],
      ['gather', { pair: [1, 1] }, '(<Level.LOW: 1>, 1.0)'],
      ['gather', { points: [{ x: 1 }] }, 'frozenset({Point(x=1.0, y=0.0)})'],
      ['gather', { by_color: { red: [1, 2] } }, "{<Color.RED: 'red'>: (1.0, 2.0)}"],
      ['gather', { by_number: { '-3': { content: 1 } } }, '{-3: Box(content=<Level.LOW: 1>)}'],
      ['gather', { nested: [1, [[2]]] }, '[1, [[2]]]'],
      [
        'gather',
        { either: ['red', 'pink', 1, 1.5, { x: 1 }, { z: 1 }] },
        "[<Color.RED: 'red'>, 'pink', 1, 1.5, Point(x=1.0, y=0.0), {'z': 1}]",
      ],
      ['compute', { term: { left: { left: 2, op: '+' }, op: '*' } }, "Product(left=Sum(left=2.0, op='+'), op='*')"],
    ];
    for (const [tool, args, expected] of cases) expect(await answer(tool, args)).toBe(expected);
  });

  test("refuse a bad value as the model's mistake, and name its path", async () => {
    const { answer, wire } = await begin('typed_tools.py');
    const stops = (...points: object[]) => ({ route: { stops: points } });
    const cases: [string, object, string][] = [
      ['mark', { color: 'green' }, '"color" must be one of ["red","blue",null].'],
      ['travel', stops({ x: 1 }, { x: 'far' }), '"route.stops[1].x" must be a number.'],
      ['travel', stops({ y: 1 }), '"route.stops[0].x" is missing.'],
      ['travel', stops({ x: 1, z: 1 }), '"route.stops[0]" has no field "z" (its fields are: x, y).'],
      ['travel', stops({ x: 1 }, { x: -1 }), '"route.stops[1]" is not valid: ValueError: x must not be negative.'],
      ['gather', { style: { level: 1 } }, '"style.name" is missing.'],
      ['gather', { pair: [1] }, '"pair" must not have fewer than 2 items.'],
      ['gather', { pair: [true, 1] }, '"pair[0]" must be one of [1,2].'],
      ['gather', { by_color: { pink: [] } }, '"by_color" has the key "pink", but a key must be one of ["red","blue"].'],
      ['gather', { nested: [[1, 'two']] }, '"nested[0][1]" must be an integer or an array.'],
      ['compute', { term: { left: 1, op: '-' } }, '"term.op" must be one of ["+"], or must be one of ["*"].'],
    ];
    for (const [tool, args, expected] of cases) {
      expect(await answer(tool, args)).toBe(`invalid_args: The argument ${expected}`);
    }
    for (const digits of [400, 5000]) {
      const step = `{"type":"call_tool","tool_name":"mark","arguments":{"size":${'9'.repeat(digits)}}}`;
      const { error } = (await wire.send(`{"type":"step","data":${step}}`)).data.observation;
      expect(error.error_type).toBe('invalid_args');
    }
    expect((await wire.say('7111')).data.reward).toBe(1);
  });

  test('that raise Fault as they are built fault the episode', async () => {
    const { wire } = await begin('typed_tools.py');
    expect(await wire.call('mark', { at: { x: 503 } })).toMatchObject(errorFrame('EPISODE_FAULTED'));
  });

  test('become JSON in results and state, and a step keeps the arguments as they were sent', async () => {
    const { answer, wire, episodes } = await begin('typed_tools.py');
    const sent = { at: { x: 1 }, color: 'red', size: '2' };
    await answer('mark', sent);
    expect(await answer('give', {})).toEqual([{ x: 1, y: 0 }, 'red', [2], [1, 'blue']]);
    await wire.say('7111');
    expect(episodes[0]?.steps[0]).toHaveProperty('arguments', sent);
    expect(episodes[0]?.state).toEqual({ seen: { red: { x: 1, y: 0 }, 1: [2, 'blue'] } });
  });

  test('reach a chat template in full, alike in training and in evaluation', async () => {
    const { tools, schemaOf } = await begin('typed_tools.py');
    const env = { ...(await virtualEnvironment('transformers==5.27.1', 'jinja2')), PYTHONPATH: 'python' };
    const script = join('test', 'fixtures', 'trainers', 'tools_in_template.py');
    const options = { cwd: INSTALL_ROOT, env, input: JSON.stringify(tools), stdio: 'pipe' } as const;
    const { training, evaluation } = JSON.parse(String(execFileSync('python', ['-B', script], options)));
    expect(training).toEqual(evaluation);
    const shown = (name: string) => training[tools.findIndex((tool) => tool.name === name)].function.parameters;
    expect(shown('simple').properties.a).toEqual({ type: 'integer', nullable: true, description: 'a' });
    expect(shown('travel').properties).toEqual(schemaOf('travel')?.properties);
    expect(shown('mark').properties.color).toMatchObject({ type: 'string', enum: ['red', 'blue'], nullable: true });
    expect(shown('compute').$defs).toEqual(schemaOf('compute')?.$defs);
  }, 600_000);

  test('may be Pydantic models, which validate themselves', async () => {
    const { answer, schemaOf } = await begin('pydantic_tools.py', { 'plugin/requirements.txt': 'pydantic>=2,<3' });
    expect(JSON.stringify(schemaOf('order'))).not.toContain('$ref');
    expect(schemaOf('add')?.properties).toMatchObject({
      line: {
        properties: { productTitle: { pattern: '^[a-z]+$' }, size: { enum: ['small', 'large'], default: 'small' } },
        default: { productTitle: 'tea', size: 'small', price: 1 },
      },
      count: { type: 'integer', minimum: 1, description: 'How many.' },
    });
    expect(schemaOf('pack')?.properties?.options?.required).toEqual(['size']);

    const order = (line: object, due?: string) => ({ order: { lines: [{ productTitle: 'tea' }, line], due } });
    const jam = { productTitle: 'jam', size: 'large', price: 2 };
    const JAM = "Line(title='jam', size=<Size.LARGE: 'large'>, price=2.0)";
    const refused = (rest: string) => `invalid_args: The argument ${rest}`;
    const cases: [string, object, string][] = [
      ['order', order(jam, '2020-01-02'), `${JAM}], due=datetime.date(2020, 1, 2))`],
      ['adopt', { pet: { kind: 'dog', pups: [{ kind: 'dog' }] } }, "Dog(kind='dog', pups=[Dog(kind='dog', pups=[])])"],
      ['find', { query: { year: 3 } }, 'ByYear(year=3)'],
      [
        'pack',
        { basket: { lines: [jam] }, options: { size: 'small' } },
        `[Basket(lines=frozenset({${JAM}})), {'size': <Size.SMALL: 'small'>}]`,
      ],
      ['order', order({ productTitle: 'moon' }), refused('"order.lines[1].productTitle" is not valid: We do not sell')],
      ['order', order({ productTitle: 'ink' }), refused(`"order" is not valid: KeyError: 'ink'`)],
      ['order', order({ ...jam, price: 0 }), refused('"order.lines[1].price" must be > 0.')],
      ['order', order(jam, 'soon'), refused('"order.due" is not valid: Input should be a valid date')],
      ['adopt', { pet: { kind: 'dog', pups: [{}] } }, refused('"pet.pups[0].kind" is missing.')],
      ['add', { count: 0 }, refused('"count" must be >= 1.')],
    ];
    for (const [tool, args, expected] of cases) expect(await answer(tool, args)).toContain(expected);
    expect(await answer('add', { line: jam })).toEqual({ title: 'jam', size: 'large', price: 2 });
  }, 600_000);
});
