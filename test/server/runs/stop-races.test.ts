// SQLite runs one transaction at a time. On PostgreSQL another can commit between any two statements of the first.
import { EventEmitter } from 'node:events';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { addUser } from '../../../src/server/accounts/users.ts';
import { migrate } from '../../../src/server/db/migrate.ts';
import { now } from '../../../src/server/db/ordering.ts';
import { openPostgres } from '../../../src/server/db/postgres.ts';
import type { Db } from '../../../src/server/db/tables.ts';
import { schedule } from '../../../src/server/queue/schedule.ts';
import { enqueue, finishRun, requestStop, transition } from '../../../src/server/runs/lifecycle.ts';
import type { Services } from '../../../src/server/services/services.ts';
import { settingsSchema } from '../../../src/server/settings/schema.ts';
import { createDatabase, Postgres } from '../../support/deployment/postgres.ts';
import { lacks } from '../../support/machine/needs.ts';
import { sampleSpec } from '../../support/specs.ts';

const REASON = 'Stopped by alice.';

describe.skipIf(await lacks('postgresql'))('a stop that is acknowledged holds', () => {
  let postgres: Postgres;
  let db: Db;

  beforeAll(async () => {
    postgres = await Postgres.start();
    db = await openPostgres(createDatabase(postgres.dir));
    await migrate(db);
    await addUser(db, 'alice', 'operator');
  });
  afterAll(async () => {
    await db.destroy();
    await postgres.close();
  });
  beforeEach(reset);

  async function reset(): Promise<void> {
    await db.deleteFrom('runs').execute();
    await enqueue(db, null, sampleSpec({ run_id: 'run' }), [sampleSpec({ run_id: 'step' })]);
  }

  const stop = (on: Db) => on.transaction().execute((tx) => requestStop(tx, 'run', REASON));
  const runs = () => db.selectFrom('runs').select(['id', 'state', 'reason']).orderBy('ordinal').execute();

  /** Commits `rival` after that many statements of `work`. If `work` has locked the run by then, `rival` comes last. */
  async function interleave<A, B>(statements: number, work: (on: Db) => Promise<A>, rival: () => Promise<B>) {
    let count = 0;
    let rivals: Promise<B> | undefined;
    const isUnlocked = () => db.selectFrom('runs').select('id').forUpdate().skipLocked().executeTakeFirst();
    const result = await work(
      db.withPlugin({
        transformQuery: ({ node }) => node,
        async transformResult({ result }) {
          if (++count === statements && (await isUnlocked())) rivals = Promise.resolve(await rival());
          return result;
        },
      }),
    );
    return [result, await (rivals ?? rival())] as const;
  }

  test.each([1, 2, 3])('when the run is started after statement %i of the stop', async (statements) => {
    const [isAcknowledged, wasStarted] = await interleave(statements, stop, () => transition(db, 'run', 'starting'));
    expect(isAcknowledged).toBe(true);
    // A run that was started may have processes, so only the supervisor may call it stopped.
    expect(await runs()).toEqual([{ id: 'run', state: wasStarted ? 'stopping' : 'stopped', reason: REASON }]);
  });

  test('when the run was started just before', async () => {
    await transition(db, 'run', 'starting');
    expect(await stop(db)).toBe(true);
    expect(await runs()).toEqual([{ id: 'run', state: 'stopping', reason: REASON }]);
  });

  test('when it comes while the run is being finished, so that no step follows', async () => {
    await transition(db, 'run', 'starting');
    const record = { state: 'succeeded', exit_code: 0, reason: null, ended_at: now() } as const;
    const finish = (on: Db) => finishRun({ db: on, runChanges: new EventEmitter() } as Services, 'run', record);
    const [, isAcknowledged] = await interleave(1, finish, () => stop(db));
    expect((await runs()).map(({ id }) => id)).toEqual(isAcknowledged ? ['run'] : ['run', 'step']);
  });

  test('when it comes while the scheduler explains why the run waits', async () => {
    const settings = { lastGood: async () => settingsSchema.parse({ default_quota: { jobs: 0 } }) };
    for (let statements = 1; statements <= 10; statements++) {
      await reset();
      const pass = (on: Db) => schedule({ db: on, settings } as unknown as Services);
      await interleave(statements, pass, () => stop(db));
      expect(await runs()).toEqual([{ id: 'run', state: 'stopped', reason: REASON }]);
    }
  });
});
