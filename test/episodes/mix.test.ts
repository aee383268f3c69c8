import { expect, onTestFinished, test } from 'vitest';
import { Mix } from '../../src/episodes/mix.ts';
import { serveOpenEnv } from '../../src/episodes/wire/openenv/server.ts';
import { serveFiles, Wire } from '../support/episodes/served.ts';
import { environmentFiles, jsonl } from '../support/files.ts';

const [SUMS, ECHO] = ['ann/sums@1.0.0', 'bob/echo@2.0.0'];
const TOOLS = `export class Tools {
  static tools = { echo: { description: 'Says it back.', parameters: {} } };
  echo() { return 'echo'; }
}`;

/** Three sums, and then two tasks with a tool and three times the weight. */
async function serveMix() {
  const sums = await serveFiles(environmentFiles(), { ref: SUMS });
  const shared = sums.environment.tasks.at(0).visible.task_id;
  const tasks = [
    { id: shared, prompt: 'Say one.', answer: 1 },
    { id: 'two', prompt: 'Say two.', answer: 2 },
  ];
  const echo = await serveFiles(
    environmentFiles(
      { name: 'echo', tools: 'plugin/tools.mjs:Tools', max_workers: 2, tasks: { train: 'train.jsonl' } },
      { 'train.jsonl': jsonl(tasks), 'plugin/tools.mjs': TOOLS },
    ),
    { ref: ECHO, weight: 3 },
  );
  const server = await serveOpenEnv(new Mix([sums.environment, echo.environment]), { port: 0, secret: 'secret' });
  onTestFinished(() => server.close());
  const post = async (path: string, lines: object[]) => {
    const text = await (await fetch(server.url + path, { method: 'POST', body: jsonl(lines) })).text();
    return text
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  };
  return { sums, echo, shared, post, wire: await Wire.connect(`${server.url}/ws`) };
}

test('indexes run through the environments, and each episode has its own tools, verifier and group', async () => {
  const { sums, echo, wire, post } = await serveMix();
  expect((await wire.send({ type: 'state' })).data).toMatchObject({
    num_tasks: 5,
    dynamic: true,
    environments: [
      { ref: SUMS, start: 0, stop: 3, weight: 1, has_tools: false },
      { ref: ECHO, start: 3, stop: 5, weight: 3, has_tools: true, max_workers: 2 },
    ],
  });
  expect((await wire.step({ type: 'list_tools' })).data.observation).toEqual({ tools: [] });
  expect(await post('/mix/task', [{ index: 4 }])).toMatchObject([
    { task: { index: 4, task_id: 'two', environment: ECHO } },
  ]);

  const first = (await wire.reset({ index: 0, train_step: 1 })).data.observation;
  expect([first.environment, first.tools]).toEqual([SUMS, undefined]);
  expect((await wire.say('7111')).data).toMatchObject({ reward: 1, observation: { environment: SUMS } });
  const second = (await wire.reset({ index: 3, train_step: 1 })).data.observation;
  expect(second).toMatchObject({ environment: ECHO, prompt: 'Say one.', tools: [{ name: 'echo' }] });
  expect((await wire.call('echo')).data.observation).toMatchObject({ environment: ECHO, result: { data: 'echo' } });
  expect((await wire.step({ type: 'finish' })).data.observation).toEqual({ environment: ECHO });

  // Both are their environment's first task, with the same id, at the same step.
  expect([...sums.episodes, ...echo.episodes]).toMatchObject([
    { environment: SUMS, task_index: 0, group: 1 },
    { environment: ECHO, task_index: 0, group: 2 },
  ]);
});

test('a client that names no index gets tasks by weight, and an ambiguous choice is refused', async () => {
  const { wire, shared } = await serveMix();
  const chosen = async (data: object) => {
    const reply = (await wire.reset(data)).data;
    return reply.message ?? reply.observation.prompt;
  };
  for (const choose of [() => ({}), (seed: number) => ({ seed })]) {
    const prompts: string[] = [];
    for (let draw = 0; draw < 40; draw++) prompts.push(await chosen(choose(draw)));
    expect(Math.abs(prompts.filter((prompt) => prompt.startsWith('Say')).length - 30)).toBeLessThanOrEqual(2);
    expect(new Set(prompts).size).toBe(5);
  }
  expect(await chosen({ task_id: 'two' })).toBe('Say two.');
  expect(await chosen({ task_id: shared })).toContain('Several environments have that task_id');
  expect(await chosen({ task_id: shared, environment: ECHO })).toBe('Say one.');
  expect(await chosen({ seed: 1, environment: SUMS })).toBe('What is 222 + 7000?');
  expect(await chosen({ index: 0, environment: ECHO })).toContain(`Task 0 is of ${SUMS}`);
  expect(await chosen({ environment: 'other' })).toContain(`one of ${SUMS}, ${ECHO}`);
  expect(await chosen({ index: 5 })).toContain('from 0 to 4');
});

test("a batch is held to each environment's own max_workers", async () => {
  const { post } = await serveMix();
  const start = async (...indexes: number[]) =>
    (
      await post(
        `/batch?together=${indexes.length}`,
        indexes.map((index) => ({ reset: { index } })),
      )
    ).sort((a, b) => a.at - b.at);
  const fitting = await start(0, 0, 1, 1, 3, 4);
  expect(fitting.map(({ observation }) => observation.tools?.length)).toEqual([...Array(4).fill(undefined), 1, 1]);
  expect(await start(2, 3)).toMatchObject([
    { observation: { environment: SUMS } },
    { code: 'CAPACITY_REACHED', detail: expect.stringContaining(`more than 2 episodes of ${ECHO}`) },
  ]);
  await post('/batch', [{ session_id: fitting[5].session_id, close: true }]);
  expect(await start(3)).toMatchObject([{ observation: { environment: ECHO } }]);
});
