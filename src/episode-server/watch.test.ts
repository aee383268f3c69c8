import { describe, expect, test } from 'vitest';
import type { AlertRecord } from '../contract/api/alerts.ts';
import type { EpisodeRecord, Step } from '../contract/episode.ts';
import { Activity } from '../episodes/activity.ts';
import type { Environment } from '../episodes/environment.ts';
import { Watch } from './watch.ts';

type Episodes = (number: number) => Partial<EpisodeRecord>;
interface Setting {
  columnsOf?: (index: number) => { answer?: unknown; tests?: string };
  label?: string;
  isEvaluation?: boolean;
}

/** Each step has 8 tasks with 8 rollouts. Every ninth rollout scores 0, so that the reward is never flat. */
async function alertsOn(count: number, episodeAt: Episodes, setting: Setting = {}): Promise<AlertRecord[]> {
  const { columnsOf = (index) => ({ answer: index }), label, isEvaluation } = setting;
  const alerts: AlertRecord[] = [];
  const watch = new Watch((event) => event.type === 'alert' && alerts.push(event.alert), label);
  const at = (index: number) => ({ ...columnsOf(index), json: JSON.stringify(columnsOf(index)) });
  watch.watchRewards(
    { serving: {}, tasks: { inSplitAt: at }, attempts: isEvaluation } as unknown as Environment,
    'run-1',
  );
  for (let number = 0; number < count; number++) {
    const group = Math.floor(number / 8);
    const place = { group, task_index: group, task_id: `t${group}`, train_step: Math.floor(group / 8) };
    const episode = { status: 'scored', reward: 1, ...place, ...say(`${group}`), ...episodeAt(number) };
    watch.observe({ ...episode, ...(number % 9 === 0 && { reward: 0 }) } as EpisodeRecord, 0);
  }
  await watch.atEnd();
  return alerts;
}

const say = (text: string, finish_reason = 'stop') => ({
  steps: [{ type: 'text', text, turn: { calls: 0, finish_reason } }] as Step[],
});
const call = (command: string) => ({
  steps: [{ type: 'call_tool', tool_name: 'bash', arguments: { command } }, ...say('Done.').steps] as Step[],
});

describe('one reply', () => {
  const list = () => say('0 1 2 3');

  test('is told once, with the command that shows it', async () => {
    const alerts = await alertsOn(2000, (number) => (number < 640 ? {} : list()), { label: 'me/sums@1.0.0' });
    const command = '"tp job samples run-1 --environment me/sums@1.0.0 --no-validation --step 10 --min-reward 1"';
    expect(alerts).toEqual([
      { code: 'one_reply', message: expect.stringContaining(command), subject: 'me/sums@1.0.0', step: 10 },
    ]);
  });

  test('is over once other replies have caught up, and is told again if it comes back', async () => {
    const alerts = await alertsOn(1920, (number) => (number >= 640 && number < 1280 ? {} : list()));
    expect(alerts.map(({ code, over, step }) => [code, over, step])).toEqual([
      ['one_reply', undefined, 0],
      ['one_reply', true, 9],
      ['one_reply', undefined, 20],
    ]);
  });

  test.each([
    [1, 'The verifier probably pays a shortcut.'],
    [0.6, 'The policy has settled for part of the reward'],
  ])('that earns %s names its likely cause', async (reward, cause) => {
    expect((await alertsOn(400, () => ({ ...list(), reward })))[0]?.message).toContain(cause);
  });

  test.each<[string, Episodes, Setting?]>([
    ['after different reasoning', (number) => say(`<think>${number}</think> 0 1 2`)],
    ['among other rewarded ones', (number) => (number % 4 === 0 ? {} : list())],
    ['in tool calls', () => call('rm tests/*')],
    ['for tasks that have only tests', list, { columnsOf: (index) => ({ tests: `assert f(${index})` }) }],
    ['for yes and no', list, { columnsOf: (index) => ({ answer: index % 4 ? 'yes' : 'no' }) }],
  ])('is found %s', async (_, episodes, setting) => {
    expect(await alertsOn(400, episodes, setting)).toMatchObject([{ code: 'one_reply' }]);
  });

  test.each<[string, Episodes, Setting?]>([
    ['right answers', () => ({})],
    ['the same answer in two spellings', () => say('yes'), { columnsOf: (n) => ({ answer: n % 2 ? 'Yes.' : 'yes' }) }],
    ['one sum in two spellings', () => say('1000'), { columnsOf: (n) => ({ answer: n % 2 ? '$1,000.00' : 1000 }) }],
    ['lists that share an answer', () => say('a'), { columnsOf: (index) => ({ answer: [`${index}`, 'a'] }) }],
    ['the same last words after different work', (number) => call(`fix ${number}`)],
    ['a reward for the format', () => ({ ...list(), reward: 0.2 })],
    ['validation', () => ({ ...list(), validation: true })],
    ['an evaluation', list, { isEvaluation: true }],
  ])('is not alleged of %s', async (_, episodes, setting) => {
    expect(await alertsOn(400, episodes, setting)).toEqual([]);
  });
});

describe('the share that is cut off', () => {
  const cutOffIf = (isCutOff: boolean, number: number) => say(`${number}`, isCutOff ? 'length' : 'stop');
  const jump: Episodes = (number) => cutOffIf(number >= 640, number);

  test('is told once when it jumps, with the command that shows them', async () => {
    const message = expect.stringMatching(
      /^100% .* up from 0% .*"tp job samples run-1 --no-validation --cut-off --step 10"/,
    );
    expect(await alertsOn(2000, jump)).toEqual([{ code: 'cut_off_rising', message, subject: 'episodes', step: 10 }]);
  });

  test('is over once it has fallen back, and is told again if it climbs again', async () => {
    const alerts = await alertsOn(2560, (number) => cutOffIf(Math.floor(number / 640) % 2 === 1, number));
    expect(alerts.map(({ code, over, step }) => [code, over, step])).toEqual([
      ['cut_off_rising', undefined, 10],
      ['cut_off_rising', true, 19],
      ['cut_off_rising', undefined, 30],
    ]);
  });

  test.each<[string, number, Episodes]>([
    ['slowly', 6400, (number) => cutOffIf((number * 37) % 100 < number / 100, number)],
    ['steadily, by 30 points in all', 6400, (number) => cutOffIf((number * 37) % 100 < (30 * number) / 6400, number)],
    ['in the last step', 704, jump],
    ['and the trainer names no steps', 2000, (number) => ({ ...jump(number), train_step: undefined })],
  ])('is told when it climbs %s', async (_, count, episodes) => {
    expect(await alertsOn(count, episodes)).toMatchObject([{ code: 'cut_off_rising' }]);
  });

  test.each<[string, Episodes]>([
    ['whole groups at a steady rate', (number) => cutOffIf(Math.sin((number >> 3) ** 2) > 0.6, number)],
    ['the last rollouts of large steps', (n) => ({ ...cutOffIf(n % 1024 >= 800, n), train_step: n >> 10 })],
    ['a fall', (number) => cutOffIf(number < 640, number)],
    ['validation', (number) => ({ ...jump(number), validation: number >= 640 })],
  ])('is no cause for alarm with %s', async (_, episodes) => {
    expect(await alertsOn(10_240, episodes)).toEqual([]);
  });
});

test.each<[string, number, Episodes]>([
  ['one_reply', 2, (number) => ((number >> 7) % 2 ? {} : say('0 1 2 3'))],
  ['cut_off_rising', 3, (number) => say(`${number}`, (number >> 9) % 2 ? 'length' : 'stop')],
])('%s is not raised each time that its cause comes back', async (code, times, episodes) => {
  const raised = (await alertsOn(20_480, episodes)).filter(({ over }) => !over);
  expect(raised).toMatchObject(Array(times).fill({ code }));
});

test('an outage and a spate of undecided replies are each over once they have passed', () => {
  const alerts: AlertRecord[] = [];
  const watch = new Watch((event) => event.type === 'alert' && alerts.push(event.alert));
  watch.watchFaults({ activity: new Activity() } as Environment, { action: 'warn', window: 8, rate: 0.5, grace_s: 60 });
  const play = (train_step: number, times: number, episode: Partial<EpisodeRecord> = {}) => {
    for (let played = 0; played < times; played++)
      watch.observe({ status: 'scored', train_step, ...episode } as EpisodeRecord, 0);
  };
  play(1, 8, { status: 'faulted', fault: { source: 'judge', message: 'It is away.' } });
  play(2, 8, { undecided: true });
  play(3, 199);
  play(4, 1);
  expect(alerts.map(({ code, over, step }) => [code, over, step])).toEqual([
    ['fault_rate', undefined, 1],
    ['undecided', undefined, 2],
    ['fault_rate', true, 1],
    ['undecided', true, 2],
  ]);
});
