// What every driver must do, and every verifier kind within the native driver.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { EpisodeRecord, Turn } from '../../../src/contract/episode.ts';
import { driverOf, isHosted, placementOf } from '../../../src/environments/drivers/catalog/lookup.ts';
import { readEnvironmentFolder } from '../../../src/environments/package/read-folder.ts';
import { writeTaskFiles } from '../../../src/environments/package/task-files.ts';
import type { EnvironmentSite } from '../../../src/episode-server/load.ts';
import { catchUp } from '../../../src/episodes/stored-rollouts.ts';
import { errorFrame, serveFiles, type Wire } from '../episodes/served.ts';
import { type Files, folderOf, jsonl } from '../files.ts';

/** The task of the term 111 is to add 7000 to it. */
export interface Terms {
  train: number[];
  eval?: number[];
}

type Script = Partial<Turn>[];

export interface Subject {
  driver: string;
  /** An environment of these tasks. */
  files(terms: Terms): Files;
  /** Why the cases about episodes do not apply, or else how to play. */
  play:
    | string
    | {
        /** Turns that end the episode with this answer. They use a tool if the environment has any. */
        answer(sum: number): Script;
        /** Turns that make the environment fail, and turns that make it give no answer. */
        crash: Script;
        hang: Script;
        /** What a run would give it, such as a judge. */
        site?(): Partial<EnvironmentSite>;
      };
}

const TERMS = { train: [111, 222], eval: [888] };

export function driverContract(name: string, subject: Subject): void {
  const read = (terms: Terms) => readEnvironmentFolder(folderOf(subject.files(terms)));
  const push = async (terms: Terms) => {
    const bundleDir = folderOf();
    return { bundleDir, ...(await writeTaskFiles(await read(terms), bundleDir)) };
  };

  describe(`${name}: the push and admission`, () => {
    test('its manifest selects it, and declares its splits', async () => {
      const { manifest } = await read(TERMS);
      const driver = driverOf(manifest);
      expect(driver.name).toBe(subject.driver);
      expect(driver.splitsOf(manifest)).toEqual(['train', 'eval']);
      expect(isHosted(driver)).toBe(typeof subject.play !== 'string');
    });

    test("another driver's key is refused", async () => {
      const files = subject.files(TERMS);
      const manifest = JSON.stringify({ ...JSON.parse(String(files['environment.yaml'])), image: 'other:1' });
      await expect(readEnvironmentFolder(folderOf({ ...files, 'environment.yaml': manifest }))).rejects.toThrow(
        'this key belongs to "protocol: openenv-image"',
      );
    });

    test('what a training run stores says nothing of the held-out tasks', async () => {
      const { manifest, dir, travelling } = await read(TERMS);
      const placement = placementOf(manifest, 'train', 'sums');
      expect(JSON.parse(JSON.stringify(placement))).toEqual(placement);
      const received = [JSON.stringify(placement), ...travelling.train.map((path) => readFileSync(join(dir, path)))];
      expect(received.join()).not.toContain('888');
      expect(placementOf(manifest, 'eval', 'sums')).not.toEqual(placement);
    });

    test('an evaluation never falls back on training tasks', async () => {
      const { manifest } = await read({ train: [111] });
      expect(() => placementOf(manifest, 'eval', 'sums')).toThrow(
        expect.objectContaining({ code: 'split_not_declared' }),
      );
    });

    test('splits with the same tasks are refused', async () => {
      await expect(push({ train: [111], eval: [111] })).rejects.toMatchObject({ code: 'split_overlap' });
    });
  });

  const { play } = subject;
  if (typeof play === 'string') {
    test(`${name}: no episode server loads it, as ${play}`, async () => {
      await expect(serveFiles(subject.files(TERMS))).rejects.toMatchObject({ code: 'protocol_unsupported' });
    });
    return;
  }
  const serve = (site: Partial<EnvironmentSite> = {}) =>
    serveFiles(subject.files(TERMS), { ...play.site?.(), ...site });

  describe(`${name}: episodes`, () => {
    test('its tasks are exported split by split, and are the same every time', async () => {
      const pushes = [await push(TERMS), await push(TERMS)];
      const [first, second] = pushes.map(({ bundleDir }) => readFileSync(join(bundleDir, 'train.jsonl'), 'utf8'));
      expect(pushes[0]?.splits).toEqual({ train: 2, eval: 1 });
      expect(first).toBe(second);
      expect(first).toMatch(/111.*\n.*222/);
      expect(first).not.toContain('888');
    });

    test('a right answer scores above a wrong one, in episodes that are played side by side', async () => {
      const { connect, episodes } = await serve({ ref: 'alice/sums@1.0.0' });
      const [right, wrong] = [await connect(), await connect()];
      const { observation } = (await right.reset({ index: 0 })).data;
      expect(JSON.stringify(observation.messages)).toContain('111');
      expect(JSON.stringify(observation)).not.toContain('7111');
      await wrong.reset({ index: 0 });
      const [high, low] = await Promise.all([take(right, play.answer(7111)), take(wrong, play.answer(5))]);
      expect([high.data.done, low.data.done]).toEqual([true, true]);
      expect(high.data.reward).toBeGreaterThan(low.data.reward);
      expect(episodes.map(({ reward }) => reward).sort()).toEqual([low.data.reward, high.data.reward].sort());
      expect(episodes).toMatchObject(Array(2).fill({ status: 'scored', environment: 'alice/sums@1.0.0' }));
    });

    test("the policy's mistake is an observation, and the episode goes on", async () => {
      const wire = await (await serve()).connect();
      await wire.reset({ index: 0 });
      const { data } = await take(wire, [{ tool_calls: [{ id: 'a', name: 'no_such_tool', arguments: '{' }] }]);
      expect(data).toMatchObject({ done: false, reward: null });
      expect(data.observation.messages).toMatchObject([
        { role: 'tool', tool_call_id: 'a', content: expect.stringMatching(/^Error: /) },
      ]);
      expect((await take(wire, play.answer(7111))).data.reward).toBe(1);
    });

    test.for(['crash', 'hang'] as const)('a %s is a fault of that episode alone, and never a reward', async (how) => {
      const { connect, episodes } = await serve();
      const [failing, other] = [await connect(), await connect()];
      await other.reset({ index: 1 });
      await failing.reset({ index: 0, reply_timeout_s: how === 'hang' ? 0.5 : undefined });
      expect(await take(failing, play[how])).toMatchObject(errorFrame('EPISODE_FAULTED'));
      expect(await failing.step({ type: 'finish' })).toMatchObject(errorFrame('EPISODE_FAULTED'));
      expect((await take(other, play.answer(7222))).data.reward).toBe(1);
      expect(episodes).toMatchObject([{ status: 'faulted', reward: null }, { status: 'scored' }]);
      expect(episodes[0]?.fault?.message).not.toBe('a bug');
    });

    test('a stored rollout scores as it did, if its traits say that it can be scored', async () => {
      const { connect, episodes, environment } = await serve();
      expect(environment.driver.scoreStored !== undefined).toBe(environment.traits.scoresStoredRollouts);
      const wire = await connect();
      for (const sum of [7111, 5]) await wire.reset({ index: 0 }).then(() => take(wire, play.answer(sum)));
      const played = episodes.splice(0);
      await catchUp(environment, { file: storedIn(played), rescoring: true });
      for (const { episode_id, reward, components } of played) {
        const again = episodes.find((other) => other.episode_id === episode_id);
        expect([again?.reward, again?.components]).toEqual(
          environment.traits.scoresStoredRollouts ? [reward, components] : [null, undefined],
        );
      }
    });

    test("an evaluation's interrupted attempt goes on from where it stood", async () => {
      const first = await serve({ samples: 1 });
      const wire = await first.connect();
      const opening = (await wire.reset({ index: 0 })).data.observation.messages;
      const calls = ['a', 'b'].map((id) => ({ id, name: 'no_such_tool', arguments: {} }));
      const { messages } = (await take(wire, [{ text: 'Let me look.', tool_calls: calls }])).data.observation;
      await first.close();
      expect(first.episodes).toMatchObject([{ status: 'abandoned', attempt: 1 }]);

      const second = await serve({ samples: 1 });
      await catchUp(second.environment, { file: storedIn(first.episodes), rescoring: false });
      const resumed = await second.connect();
      expect((await resumed.reset({ index: 0 })).data.observation.messages).toMatchObject([
        ...opening,
        { role: 'assistant', content: 'Let me look.', tool_calls: [{ id: 'a' }, { id: 'b' }] },
        ...messages,
      ]);
      await take(resumed, play.answer(7111));
      expect(second.episodes).toMatchObject([{ status: 'scored', reward: 1, attempt: 1 }]);
    });
  });
}

/** The last reply. It stops early at an error. */
async function take(wire: Wire, [turn, ...later]: Script) {
  const reply = await wire.step({ type: 'turn', ...turn });
  return later.length === 0 || reply.type === 'error' ? reply : take(wire, later);
}

function storedIn(episodes: EpisodeRecord[]): string {
  const file = join(folderOf(), 'episodes.jsonl');
  writeFileSync(file, jsonl(episodes));
  return file;
}
