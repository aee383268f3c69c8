// How each task of a run fared, summed up from its episodes' rows.

import { setImmediate as yieldTurn } from 'node:timers/promises';
import type { RunTask, RunTaskQuery } from '../../contract/api/run-tasks.ts';
import { TASK_OUTCOMES } from '../../contract/episode-endings.ts';
import type { ServedEnvironment } from '../../contract/job-spec.ts';
import { isMix } from '../../contract/mix.ts';
import type { Split } from '../../contract/operation.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { specOf } from '../db/specs.ts';
import type { Db, RunRow, UserRow } from '../db/tables.ts';
import { requireEnvironments } from './episode-pages.ts';
import { isInEnvironment, type TaskTally, talliesFrom } from './task-tallies.ts';

interface Member {
  position: number;
  ref: string;
  split: Split;
  fullReward: number;
}

/** In order of `task_index`. The environments of a mix take turns, so that its episodes are walked through only once. */
export async function readTaskResults(db: Db, user: UserRow, run: RunRow, query: RunTaskQuery): Promise<RunTask[]> {
  const { filters } = await requireEnvironments(db, user, run, query);
  const spec = specOf(run);
  const members = new Map<string | null, Member>();
  for (const [position, environment] of servedEnvironments(spec).entries()) {
    const ref = formatReference(environment);
    const inRows = isMix(spec) ? ref : null;
    members.set(inRows, {
      position,
      ref,
      split: environment.serving.split,
      fullReward: await fullRewardOf(db, run.id, environment, inRows),
    });
  }
  if (members.size === 0) return [];

  const outcomes = TASK_OUTCOMES.filter((outcome) => query[outcome]);
  const isWanted = ({ seq, scored, faults, outcome }: RunTask) =>
    seq > query.after &&
    scored >= query.min_scored &&
    (faults > 0 || !query.faulted) &&
    (outcomes.length === 0 || outcomes.some((one) => one === outcome));
  const counted = { ...filters, samples: spec.evaluation?.samples };
  const page: RunTask[] = [];
  for await (const tallies of talliesFrom(db, run.id, Math.floor(query.after / members.size), counted)) {
    const results = tallies.flatMap((tally) => {
      const member = members.get(tally.environment);
      return member ? resultOf(tally, member, members.size) : [];
    });
    for (const result of results.filter(isWanted).sort((a, b) => a.seq - b.seq)) page.push(result);
    if (page.length >= query.limit) break;
    // SQLite answers without leaving the event loop, so other requests would wait for the whole walk.
    await yieldTurn();
  }
  return page.slice(0, query.limit);
}

function resultOf(tally: TaskTally, { position, ref, split, fullReward }: Member, environments: number): RunTask {
  const { task_index, task_id, attempts, scored, low, high } = tally;
  const task = {
    seq: task_index * environments + position + 1,
    task_id,
    environment: ref,
    split,
    task_index,
    attempts,
    scored,
    faults: attempts - scored,
  };
  const extremes = { min: low, max: high, full_reward: fullReward };
  if (low === null || high === null) return { ...task, mean: null, std: null, ...extremes, outcome: null };
  const rise = tally.rises / scored;
  return {
    ...task,
    mean: Math.min(low + rise, high),
    std: Math.sqrt(Math.max(0, tally.squares / scored - rise ** 2)),
    ...extremes,
    outcome: low < high ? 'mixed' : low >= fullReward ? 'solved' : 'unsolved',
  };
}

/** A verifier that gives more than 1 with no range declared has shown that 1 is not full marks. */
async function fullRewardOf(
  db: Db,
  runId: string,
  { serving }: ServedEnvironment,
  inRows: string | null,
): Promise<number> {
  if (serving.reward_range) return serving.reward_range[1];
  let above = db.selectFrom('episodes').select('reward').where('run_id', '=', runId).where('reward', '>', 1);
  if (inRows) above = above.where(isInEnvironment(inRows));
  return (await above.orderBy('reward', 'desc').limit(1).executeTakeFirst())?.reward ?? 1;
}
