// The flags that choose among a run's episodes.
import { type Command, Option } from 'commander';
import type { ApiClient } from '../../client/api-client.ts';
import type { EpisodeFilters } from '../../contract/api/registry.ts';
import { EPISODE_STATUSES, FAULT_SOURCES } from '../../contract/episode-endings.ts';
import { anyNumber, once, wholeNumber } from '../input/options.ts';

export interface FilterFlags
  extends Pick<EpisodeFilters, 'environment' | 'status' | 'undecided' | 'unreadable' | 'validation'> {
  cutOff?: boolean;
  fault?: EpisodeFilters['fault'] | true;
  task?: string;
  step?: number;
  reward?: number;
  minReward?: number;
  maxReward?: number;
}

export function withEpisodeFilters(command: Command): Command {
  return command
    .addOption(new Option('--status <status>', 'only those that ended so').choices(EPISODE_STATUSES))
    .addOption(new Option('--fault [whose]', 'only those that faulted').choices(FAULT_SOURCES))
    .option('--undecided', "only those that scored 0 for using up a built-in verifier's CPU budget")
    .option('--unreadable', 'only those whose reply the plugin verifier fails on every time')
    .option('--cut-off', 'only those that a limit on tokens stopped')
    .option('--validation', 'only those that were played for validation, which are never for training')
    .option('--no-validation', 'only the others')
    .option('--environment <ref>', "only those of this one of a mix's environments", once)
    .option('--task <id or index>', "only this task's")
    .option('--step <N>', "only this training step's", wholeNumber)
    .option('--reward <number>', 'only those with this reward', anyNumber)
    .option('--min-reward <number>', 'only those with at least this', anyNumber)
    .option('--max-reward <number>', 'only those with at most this', anyNumber);
}

/** A task's id may be a number too, and then it wins over the index. */
export async function filtersOf(client: ApiClient, runId: string, flags: FilterFlags): Promise<EpisodeFilters> {
  const { environment, task, fault, reward } = flags;
  const isIndex =
    /^\d{1,9}$/.test(task ?? '') &&
    (await client.episodes(runId, { environment, task_id: task, limit: 1 })).length === 0;
  return {
    environment,
    ...(isIndex ? { task_index: Number(task) } : { task_id: task }),
    ...(fault === true ? { status: 'faulted' } : { status: flags.status, fault }),
    undecided: flags.undecided,
    unreadable: flags.unreadable,
    validation: flags.validation,
    cut_off: flags.cutOff,
    train_step: flags.step,
    min_reward: reward ?? flags.minReward,
    max_reward: reward ?? flags.maxReward,
  };
}
