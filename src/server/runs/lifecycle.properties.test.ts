import { EventEmitter } from 'node:events';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cases } from '../../../test/support/properties.ts';
import { sampleSpec } from '../../../test/support/specs.ts';
import { FINAL_STATES, type FinalState, RUN_STATES, type RunState } from '../../contract/run-state.ts';
import { addUser } from '../accounts/users.ts';
import { migrate } from '../db/migrate.ts';
import { now } from '../db/ordering.ts';
import { openSqlite } from '../db/sqlite.ts';
import type { Db } from '../db/tables.ts';
import { usageOf } from '../queue/usage.ts';
import type { Services } from '../services/services.ts';
import { enqueue, finishRun, requestStop, transition } from './lifecycle.ts';

type Event =
  { kind: 'move'; to: RunState } | { kind: 'stop' } | { kind: 'exit'; state: FinalState; exit_code: number | null };

interface Model {
  state: RunState;
  wasAskedToStop: boolean;
  hasFollowUp: boolean;
  hasToken: boolean;
}

const GPUS = 2;
/** A run only ever moves up these ranks. It is written apart from the table that it checks. */
const RANK: Record<RunState, number> = {
  queued: 0,
  starting: 1,
  running: 2,
  stopping: 3,
  succeeded: 4,
  failed: 4,
  stopped: 4,
};
const NEEDS_A_START: RunState[] = ['running', 'stopping', 'succeeded'];

const event: fc.Arbitrary<Event> = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({ kind: fc.constant('move' as const), to: fc.constantFrom('starting', 'running') }),
  },
  fc.record({ kind: fc.constant('move' as const), to: fc.constantFrom(...RUN_STATES) }),
  fc.constant({ kind: 'stop' as const }),
  fc.record({
    kind: fc.constant('exit' as const),
    state: fc.constantFrom(...FINAL_STATES),
    exit_code: fc.constantFrom(0, 1, null),
  }),
);

test('after each event, the database holds what the model says', async () => {
  const db = await emptyDatabase();
  const property = fc.asyncProperty(fc.array(event, { maxLength: 8, size: 'max' }), async (events) => {
    let model = await submit(db);
    for (const each of events) {
      await apply(db, each);
      model = next(model, each);
      expect(await observe(db)).toEqual(expected(model));
    }
  });
  await fc.assert(property, cases(120));
});

test('events that come at once leave the run as some order of them would', async () => {
  const db = await emptyDatabase();
  const events = (most: number) => fc.array(event, { maxLength: most, size: 'max' });
  const property = fc.asyncProperty(events(2), events(4), async (earlier, atOnce) => {
    const queued = await submit(db);
    for (const each of earlier) await apply(db, each);
    await Promise.all(atOnce.map((each) => apply(db, each)));
    const possible = orders(atOnce).map((order) => expected([...earlier, ...order].reduce(next, queued)));
    expect(possible).toContainEqual(await observe(db));
  });
  await fc.assert(property, cases(60));
});

function next(model: Model, happened: Event): Model {
  const mayGo = (to: RunState) =>
    RANK[to] > RANK[model.state] && !(model.state === 'queued' && NEEDS_A_START.includes(to));
  if (happened.kind === 'move') return mayGo(happened.to) ? { ...model, state: happened.to } : model;
  if (happened.kind === 'stop') {
    if (model.state === 'queued') return { ...model, state: 'stopped' };
    return mayGo('stopping') ? { ...model, state: 'stopping', wasAskedToStop: true } : model;
  }
  // A job that ended by itself keeps its outcome, though a stop had been asked for.
  const state = model.wasAskedToStop && happened.exit_code === null ? 'stopped' : happened.state;
  if (!mayGo(state)) return model;
  return { ...model, state, hasToken: false, hasFollowUp: state === 'succeeded' && !model.wasAskedToStop };
}

function expected({ state, hasToken, hasFollowUp }: Model) {
  const gpus = [1, 2, 3].includes(RANK[state]) ? GPUS : 0;
  return { state, hasToken, gpus, others: hasFollowUp ? ['queued'] : [] };
}

async function observe(db: Db) {
  const [run, ...others] = await db.selectFrom('runs').selectAll().orderBy('ordinal').execute();
  return {
    state: run?.state,
    hasToken: run?.runner_token_hash !== null,
    gpus: (await usageOf(db, 'alice')).gpus,
    others: others.map(({ state }) => state),
  };
}

function apply(db: Db, happened: Event): Promise<unknown> {
  if (happened.kind === 'move') return transition(db, 'run', happened.to);
  if (happened.kind === 'stop') return db.transaction().execute((tx) => requestStop(tx, 'run', 'Stopped.'));
  const { state, exit_code } = happened;
  const services = { db, runChanges: new EventEmitter() } as Services;
  return finishRun(services, 'run', { state, exit_code, reason: null, ended_at: now() });
}

async function submit(db: Db): Promise<Model> {
  const resources = { ...sampleSpec().resources, gpus: GPUS };
  const spec = (run_id: string) => sampleSpec({ run_id, resources });
  await db.deleteFrom('runs').execute();
  await enqueue(db, null, spec('run'), [spec('follow-up')]);
  await db.updateTable('runs').set({ runner_token_hash: 'hash' }).execute();
  return { state: 'queued', wasAskedToStop: false, hasFollowUp: false, hasToken: true };
}

async function emptyDatabase(): Promise<Db> {
  const db = openSqlite(':memory:');
  await migrate(db);
  await addUser(db, 'alice', 'operator');
  return db;
}

function orders<Item>(items: Item[]): Item[][] {
  if (items.length === 0) return [[]];
  return items.flatMap((first, index) => orders(items.toSpliced(index, 1)).map((rest) => [first, ...rest]));
}
