import { once } from 'node:events';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { type EpisodeRecord, episodeSchema } from '../../../src/contract/episode.ts';
import { serve, type Wire } from '../../support/episodes/served.ts';
import { fixture, jsonl } from '../../support/files.ts';
import { lacks } from '../../support/machine/needs.ts';
import { cases } from '../../support/properties.ts';
import { type Exchange, HIDDEN, MAX_STEPS, SessionModel, TASKS } from '../../support/wire/model.ts';
import { move, wildFrame } from '../../support/wire/moves.ts';

const lacksPython = await lacks('python3');

const client = fc.record({
  moves: fc.array(move, { maxLength: 90, size: 'max' }),
  /** How many frames it sends before it waits for their replies. */
  burst: fc.constantFrom(1, 3, 100),
  leavesBy: fc.constantFrom('close frame', 'hanging up'),
});

describe.for([undefined, 'tools.mjs', 'tools.py'])('with the tools of %s', (file) => {
  const skip = file === 'tools.py' && lacksPython;
  const serveTasks = () =>
    serve(
      { max_steps: MAX_STEPS, tools: file && `plugin/${file}:Tools` },
      { 'train.jsonl': jsonl(TASKS), ...(file && { [`plugin/${file}`]: fixture(`plugins/${file}`) }) },
    );

  test('clients at once get the replies and the records that the model gives', { skip }, async () => {
    const { connect, episodes } = await serveTasks();
    const property = fc.asyncProperty(fc.array(client, { minLength: 1, maxLength: 3 }), async (clients) => {
      const expected = await Promise.all(
        clients.map(async ({ moves, burst, leavesBy }) => {
          const model = new SessionModel(Boolean(file));
          const exchanges = moves.map((each) => model.play(each));
          const wire = await connect();
          const early = watchForEarlyRewards(wire, exchanges, episodes);
          await sendAll(
            wire,
            exchanges.map(({ frame }) => frame),
            burst,
          );
          await leave(wire, leavesBy);
          expect(wire.received.map((reply) => JSON.parse(reply))).toMatchObject(exchanges.map(({ reply }) => reply));
          expect(early, 'rewards heard before their records were kept').toEqual([]);
          expectNothingHidden(wire);
          return model.episodes;
        }),
      );
      const byLabel = (a: { train_step?: number }, b: typeof a) => Number(a.train_step) - Number(b.train_step);
      await untilRecorded(episodes, expected.flat().length);
      expect(episodes.splice(0).sort(byLabel)).toMatchObject(expected.flat().sort(byLabel));
    });
    await fc.assert(property, cases(15));
  });

  test('any frames get one reply each, and only a recorded reward is heard', { skip }, async () => {
    const { connect, episodes } = await serveTasks();
    const property = fc.asyncProperty(fc.array(wildFrame, { minLength: 20, maxLength: 80 }), async (frames) => {
      const wire = await connect();
      await sendAll(wire, frames, frames.length);
      await leave(wire, 'close frame');
      expect(wire.received).toHaveLength(frames.length);
      expectNothingHidden(wire);

      const replies = wire.received.map((reply) => JSON.parse(reply));
      const resets = replies.filter(({ data }) => data.observation?.task_id);
      const rewards = replies.flatMap(({ data }) => data.reward ?? (data.result ?? data.error?.data)?.reward ?? []);
      await untilRecorded(episodes, resets.length);
      const records = episodes.splice(0).map((record) => episodeSchema.parse(record));
      expect(records.map(({ task_id }) => task_id)).toEqual(resets.map(({ data }) => data.observation.task_id));
      expect(records.flatMap(({ reward }) => reward ?? [])).toEqual(rewards);
      for (const { status, reward } of records) expect(reward !== null).toBe(status === 'scored');
      expect(replies.filter(({ data }) => data.code === 'EXECUTION_ERROR')).toEqual([]);
    });
    await fc.assert(property, cases(12));
  });
});

async function sendAll({ socket, received }: Wire, frames: Exchange['frame'][], burst: number): Promise<void> {
  for (let sent = 0; sent < frames.length; ) {
    for (const frame of frames.slice(sent, sent + burst)) socket.send(frame);
    sent = Math.min(frames.length, sent + burst);
    while (received.length < sent) await once(socket, 'message', { signal: AbortSignal.timeout(30_000) });
  }
}

async function leave({ socket }: Wire, by: string): Promise<void> {
  if (by === 'close frame') socket.send('{"type":"close"}');
  else socket.terminate();
  await once(socket, 'close');
}

function watchForEarlyRewards({ socket, received }: Wire, exchanges: Exchange[], episodes: EpisodeRecord[]): object[] {
  const early: object[] = [];
  socket.on('message', () => {
    const scored = exchanges[received.length - 1]?.scores;
    if (scored && !episodes.some(({ train_step }) => train_step === scored.train_step)) early.push(scored);
  });
  return early;
}

function untilRecorded(episodes: EpisodeRecord[], count: number): Promise<void> {
  return vi.waitFor(() => expect(episodes.length).toBeGreaterThanOrEqual(count), { timeout: 60_000, interval: 2 });
}

function expectNothingHidden({ received }: Wire): void {
  expect(received.filter((reply) => reply.includes(HIDDEN))).toEqual([]);
}
