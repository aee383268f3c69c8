import type { EpisodeRecord } from '../contract/episode.ts';
import { stringifyJson } from '../contract/json.ts';
import { parseEpisode } from '../contract/spooled-episode.ts';
import { isOutdated } from '../contract/verifier-revision.ts';
import { asFault, EpisodeFault } from '../environments/fault.ts';
import { readLines } from '../files/lines.ts';
import { groupOf } from '../tasks/groups/group-of.ts';
import type { ServedTask, TaskSet } from '../tasks/task-set.ts';
import { withinDeadline } from './deadline.ts';
import { faulted, scored } from './ending.ts';
import type { Environment } from './environment.ts';
import { EVALUATION_TRIES, scoreWithRetries } from './scoring.ts';

const AT_ONCE = 16;
const TIMEOUT_MS = 30 * 60_000;

export interface StoredRollouts {
  /** An episode record on each line. */
  file: string;
  /** Those that have a reward are scored again too. */
  rescoring: boolean;
}

/**
 * Scores each whole rollout that has no reward, or has one from an older revision of a built-in verifier.
 * `strangers` are those whose task this split lacks.
 */
export async function catchUp(
  environment: Environment,
  { file, rescoring }: StoredRollouts,
): Promise<{ verified: number; strangers: number }> {
  const tally = { verified: 0, strangers: 0 };
  const revision = environment.traits.revision ?? null;
  const underWay = new Set<Promise<unknown>>();
  for await (const line of readLines(file)) {
    const record = parseEpisode(line);
    const task = taskOf(record, environment.tasks);
    if (!task) {
      tally.strangers += 1;
      continue;
    }
    if (!rescoring) environment.attempts?.inherit(record);
    const rewardStands = record.status === 'scored' && !rescoring && !isOutdated(record, revision);
    if (!record.finished || record.truncated || rewardStands) continue;
    tally.verified += 1;
    const work: Promise<unknown> = scoreAgain(environment, task, record).then(() => underWay.delete(work));
    underWay.add(work);
    if (underWay.size >= AT_ONCE) await Promise.race(underWay);
  }
  await Promise.all(underWay);
  return tally;
}

/** Another version may have the task at another place. With another prompt, the rollout is no answer to it. */
function taskOf({ task_index: index, task_id: id, prompt }: EpisodeRecord, tasks: TaskSet): ServedTask | undefined {
  const place = index < tasks.size && tasks.at(index).visible.task_id === id ? index : tasks.indexOf(id);
  const task = place === undefined ? undefined : tasks.at(place);
  return task && (prompt === undefined || stringifyJson(task.prompt) === stringifyJson(prompt)) ? task : undefined;
}

async function scoreAgain(
  { ref, serving, driver, record }: Environment,
  task: ServedTask,
  stored: EpisodeRecord,
): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  const rollout = { text: stored.text, steps: stored.steps, state: stored.state ?? {} };
  const score = () => {
    if (driver.scoreStored) return driver.scoreStored(task, rollout, deadline);
    throw new EpisodeFault('verifier', 'it cannot score a stored rollout');
  };
  const ending = await withinDeadline(scoreWithRetries(score, EVALUATION_TRIES, deadline), deadline).then(
    scored,
    (error) => faulted(asFault(error)),
  );
  record({
    ...stored,
    ...ending,
    environment: ref,
    task_index: task.index,
    task_group: groupOf(task, serving.group_by),
  });
}
