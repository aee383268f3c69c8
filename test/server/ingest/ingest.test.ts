// Posts records as a run's runner does, and reads back what the server made of them.
import { beforeAll, describe, expect, test } from 'vitest';
import { MAX_METRICS_CALL_CHARACTERS, MAX_RUN_COMPONENT_NAMES } from '../../../src/contract/limits.ts';
import { Deployment } from '../../support/deployment/deployment.ts';
import { type LiveRun, liveRun, startRun } from '../../support/episodes/live-run.ts';

const site = Deployment.forSuite({ monitor_interval: '1h' });

beforeAll(() => site.pushEnvironment());

describe('episodes', () => {
  test("a component's mean is over the scored episodes that have it, and others who see the reward see it", async () => {
    const run = await startRun(site, 'submit --environment sums');
    expect((await run.status()).episodes.components).toEqual({});
    await run.sendEpisodes(
      { components: { format: 1, correct: 0 }, details: 'private' },
      { components: { format: 0.5 }, environment: 'admin/other@2.0.0' },
    );
    await run.sendEpisodes({}, { status: 'abandoned', reward: null, components: { format: 9, unscored: 9 } });

    const { episodes } = await site.json(`job status ${run.id}`);
    expect(episodes).toMatchObject({ scored: 3, abandoned: 1 });
    expect(episodes.components).toEqual({ format: 0.75, correct: 0 });
    expect((await site.tp(`job status ${run.id}`)).stdout).toMatch(/^components +format 0\.75, correct 0$/m);
    expect((await site.tp(`job samples ${run.id}`)).stdout).toContain('components: format 1, correct 0');

    await site.addUsers('bob');
    await site.api().share({ kind: 'run', ref: run.id, add: ['bob'], remove: [] });
    await site.json('env share sums bob');
    expect((await site.api('bob').run(run.id)).episodes.components).toEqual(episodes.components);
    const [first, second] = await site.api('bob').episodes(run.id, {});
    expect(first).toMatchObject({ components: { format: 1, correct: 0 }, environment: 'admin/sums@1.0.0' });
    expect(first).not.toHaveProperty('details');
    expect(second?.environment).toBe('admin/other@2.0.0');
  });

  test('any name and any finite number is kept, and names past the limit raise one alert', async () => {
    const run = await startRun(site, 'submit --environment sums');
    const names = ['__proto__', 'constructor', 'a\0b', 'a\uFFFDb', '\uD800', '', '😀'.repeat(100)];
    // JavaScript writes 1e20 as an integer of 21 digits.
    const odd = { ...Object.fromEntries(names.map((name, index) => [name, index])), huge: 2 ** 1023, long: 1e20 };
    await run.sendEpisodes(...[1.7e308, 1.7e308, 1e20].map((reward) => ({ reward, components: odd })));
    const { episodes, alerts } = await run.status();
    expect(alerts).toEqual([]);
    expect(episodes.scored).toBe(3);
    expect(episodes.mean_reward).toBeGreaterThan(1e307);
    expect(numbersOf(episodes.components)).toEqual(Object.entries(odd));
    expect(numbersOf((await site.api().episodes(run.id, {}))[0]?.components)).toEqual(Object.entries(odd));
    expect((await site.tp(`job status ${run.id}`)).stdout).toContain('huge 8.988e+307');

    const withNewNames = (prefix: string) =>
      Array.from({ length: MAX_RUN_COMPONENT_NAMES }, (_, at) => ({ components: { [prefix + at]: 1, known: at % 2 } }));
    await run.sendEpisodes(...withNewNames('a'));
    await run.sendEpisodes(...withNewNames('b'));
    const full = await run.status();
    expect(Object.keys(full.episodes.components)).toHaveLength(MAX_RUN_COMPONENT_NAMES);
    expect(full.episodes.components.known).toBe(0.5);
    expect(full.alerts.map(({ code }) => code)).toEqual(['component_names_limit']);
    const [newest] = await site.api().episodes(run.id, { newest_first: true, limit: 1 });
    expect(newest?.components).toHaveProperty(`b${MAX_RUN_COMPONENT_NAMES - 1}`);
  });

  test('a resumed run starts from the totals of the episodes that it carries, and drops those that it scores again', async () => {
    const earlier = await startRun(site, 'eval --environment sums --samples 2');
    const [task] = (await site.api().tasks({ ref: 'sums', split: 'eval', offset: 0, limit: 1 })).tasks;
    const ofTask = { task_id: task?.id, prompt: task?.prompt };
    await earlier.sendEpisodes(
      { ...ofTask, episode_id: 'again', attempt: 1, reward: 0, components: { format: 1e300, dropped: 1 } },
      { ...ofTask, episode_id: 'kept', attempt: 2, components: { format: 0.25 } },
    );
    await earlier.stop();
    const run = await liveRun(site, (await site.api().resume(earlier.id)).run_id);
    expect((await run.status()).episodes.components).toEqual({ format: 5e299, dropped: 1 });

    await run.sendEpisodes({ ...ofTask, episode_id: 'again', attempt: 1, components: { format: 0.75, added: 2 } });
    const { episodes } = await run.status();
    expect(episodes).toMatchObject({ scored: 2, mean_reward: 1 });
    expect(episodes.components).toEqual({ format: 0.5, added: 2 });
    expect(await site.api().episodes(run.id, {})).toMatchObject([
      { seq: 1, episode_id: 'again', reward: 1 },
      { seq: 2, episode_id: 'kept' },
    ]);
  });
});

describe('reports', () => {
  let run: LiveRun;

  beforeAll(async () => {
    await site.api().setSecret('KEY', 'hunter2/<secret>');
    run = await startRun(site, 'submit --secret KEY');
  });

  test.each([
    ["Python's spacing", '{"type": "metrics", "step": 0, "time": 0, "values": {"NAME": 1}}'],
    ['the type last', '{"step":0,"time":0,"values":{"NAME":1},"type":"metrics"}'],
    ['an escape in the type', '{"type":"m\\u0065trics","step":0,"time":0,"values":{"NAME":1}}'],
  ])('too many metrics in one call are dropped, when written with %s', async (_, line) => {
    const before = (await run.status()).alerts.length;
    await run.send('reports', [line.replace('NAME', 'x'.repeat(MAX_METRICS_CALL_CHARACTERS))]);
    expect((await run.status()).alerts.slice(before)).toEqual([
      {
        code: 'records_dropped',
        message: expect.stringContaining('has over 4 MiB of metrics'),
        raised_at: expect.any(String),
      },
    ]);
  });

  test('a secret is masked however its record is spelt', async () => {
    await run.send('reports', [
      '{"type":"metrics","type":"hparams","values":{"repeated":"hunter2/<secret>"}}',
      '{"type":"hparams","values":{"php":"hunter2\\/<secret>","go":["hunter2/\\u003csecret\\u003e"]}}',
      '{"type":"sample","step":null,"sample":{"hunter2\\/<secret>":12345678901234567890}}',
    ]);
    expect((await run.status()).hparams).toEqual({ repeated: '***', php: '***', go: ['***'] });
    expect(await site.api().samples(run.id, {})).toEqual([
      { seq: 1, step: null, sample: { '***': 12345678901234567890n } },
    ]);
  });
});

function numbersOf(components: Record<string, number> = {}): [string, number][] {
  return Object.entries(components).map(([name, value]) => [name, Number(value)]);
}
