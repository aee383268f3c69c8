import fc from 'fast-check';
import { type Move, TASKS } from './model.ts';

const taskIndex = fc.nat(TASKS.length - 1);

const WELL_FORMED = [
  '{"type":"reset","data":{"index":0}}',
  '{"type":"step","data":{"text":"31337000"}}',
  '{"type":"step","data":{"type":"call_tool","tool_name":"add","arguments":{"amount":1}}}',
  '{"type":"state"}',
  '{"type":"close"}',
];

const malformed = (code: string, frames: fc.Arbitrary<string | Uint8Array>) =>
  frames.map((frame): Move => ({ kind: 'malformed', frame, code }));
const json = (values: fc.Arbitrary<unknown>) => values.map((value) => JSON.stringify(value));
const action = (actions: fc.Arbitrary<unknown>) => json(actions.map((data) => ({ type: 'step', data })));
const notText = fc.oneof(fc.integer(), fc.boolean(), fc.array(fc.string(), { maxLength: 2 }));

const malformedMove = fc.oneof(
  malformed(
    'INVALID_JSON',
    fc.oneof(
      fc.tuple(fc.constantFrom(...WELL_FORMED), fc.nat()).map(([frame, cut]) => frame.slice(0, cut % frame.length)),
      fc.tuple(fc.constantFrom(...WELL_FORMED), fc.constantFrom('}', 'x', '{}', ',')).map((parts) => parts.join('')),
      fc.uint8Array().map((bytes) => Uint8Array.of(0xff, ...bytes)),
      // A raw control character, which JSON allows only as an escape.
      fc.constantFrom('{"type":"step","data":{"text":"a\nb"}}', '{"type":"step","data":{"text":"\\x"}}'),
    ),
  ),
  malformed('VALIDATION_ERROR', json(fc.oneof(notText, fc.string(), fc.constant(null)))),
  malformed('UNKNOWN_TYPE', json(fc.record({ type: fc.oneof(notText, fc.constantFrom('', 'Reset', 'constructor')) }))),
  malformed(
    'VALIDATION_ERROR',
    action(
      fc.oneof(
        notText,
        fc.record({ text: notText }),
        fc.record({ type: fc.constant('call_tool'), tool_name: notText }),
        fc.record({ type: fc.constantFrom('dance', 'toString', 7) }),
        fc.constantFrom({}, { text: '31337000', reward: 1 }, { type: 'finish', text: '31337000' }),
      ),
    ),
  ),
  malformed(
    'SPLIT_FORBIDDEN',
    action(fc.constantFrom({ text: '1', split: 'eval' }, { text: '1', metadata: { Split: 'test' } })),
  ),
);

const refusedReset = fc.oneof(
  fc
    .oneof(
      fc.record({ index: fc.constantFrom(-1, 0.5, TASKS.length, 'first', [0]) }),
      fc.constantFrom({ task_id: 'z' }, { index: 0, task_id: 'b' }, { prompt: 'Mine.' }, { seed: -1 }, [], 'a'),
    )
    .map((data): Move => ({ kind: 'refused reset', data, code: 'VALIDATION_ERROR' })),
  fc.constant<Move>({ kind: 'refused reset', data: { index: 0, split: 'eval' }, code: 'SPLIT_FORBIDDEN' }),
);

const call = (tool: fc.Arbitrary<'add' | 'slip' | 'fault' | 'absent'>, amount: fc.Arbitrary<number | 'many'>) =>
  fc.record({ kind: fc.constant('call' as const), tool, amount, byMcp: fc.boolean() });
const by = fc.constantFrom(...(['index', 'task_id', 'seed'] as const));

/** A move whose reply the model knows. */
export const move: fc.Arbitrary<Move> = fc.oneof(
  { weight: 5, arbitrary: fc.record({ kind: fc.constant('reset' as const), index: taskIndex, by }) },
  { weight: 9, arbitrary: call(fc.constant('add'), fc.integer({ min: -99, max: 99 })) },
  { weight: 3, arbitrary: call(fc.constantFrom('add', 'slip', 'fault', 'absent'), fc.constant('many')) },
  {
    weight: 3,
    arbitrary: fc.record({ kind: fc.constant('say' as const), answerOf: fc.option(taskIndex, { nil: undefined }) }),
  },
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom(...(['finish', 'list_tools', 'state'] as const)) }) },
  { weight: 4, arbitrary: malformedMove },
  { weight: 1, arbitrary: refusedReset },
);

const KEYS = ['type', 'data', 'text', 'split', 'index', 'answer', 'metadata', '__proto__', 'toString', 'amount'];
const anything = fc.oneof(
  fc.jsonValue({ maxDepth: 2, stringUnit: 'binary' }),
  fc.dictionary(fc.constantFrom(...KEYS), fc.jsonValue({ maxDepth: 1 }), { maxKeys: 3 }),
  fc.constantFrom('\ud800', 'train', 'answer', 1e308),
);
const mostly = (...usual: unknown[]) =>
  fc.oneof({ weight: 3, arbitrary: fc.constantFrom(...usual) }, { weight: 1, arbitrary: anything });
const some = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { requiredKeys: [] });
const toolName = mostly('add', 'later', 'submit', 'slip', 'fault', '_hidden', '_task', 'constructor', 'state');
const toolArguments = fc.oneof(anything, some({ amount: mostly(1, '2'), answer: anything }));

/** A frame of about the right shape with anything at all inside it. */
export const wildFrame: fc.Arbitrary<string> = json(
  fc.oneof(
    fc.record({
      type: fc.constant('reset'),
      data: some({
        index: mostly(0, 1, 2),
        task_id: mostly('a', null),
        episode_id: mostly('mine'),
        validation: anything,
        score_attempts: mostly(1),
      }),
    }),
    fc.record({
      type: fc.constant('step'),
      data: fc.oneof(
        fc.record({ text: mostly('31337000', '31337001') }),
        fc.record({ type: mostly('call_tool'), tool_name: toolName, arguments: toolArguments }),
        anything,
      ),
    }),
    fc.record({
      type: fc.constant('mcp'),
      data: some({
        id: anything,
        method: mostly('tools/call', 'tools/list', 'openenv/session/close'),
        params: fc.oneof(anything, some({ name: toolName, arguments: toolArguments })),
      }),
    }),
    some({ type: mostly('state', 'step', 'reset'), data: anything }),
  ),
);
