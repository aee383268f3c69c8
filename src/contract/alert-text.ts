// What the command, the console and the server read from an alert, and say of it.
import type { RunAlert } from './api/alerts.ts';

/** As in "Over. It applied from step 1 to step 18." It is empty if nothing is known. `when` words a time. */
export function alertPeriod(alert: RunAlert, hasRunEnded: boolean, when: (time: string) => string): string {
  const { over, first_step: first, last_step: last, raised_at: raised, ended_at: ended } = alert;
  if (over && first !== undefined && last !== undefined)
    return `Over. It applied ${first === last ? `at step ${first}` : `from step ${first} to step ${last}`}.`;
  if (over && raised && ended) return `Over. It was raised ${when(raised)}, and ended ${when(ended)}.`;
  if (over) return 'Over. Later episodes no longer showed it.';
  const start = first === undefined ? raised && `Raised ${when(raised)}.` : `It began at step ${first}.`;
  const since = over === false && (hasRunEnded ? 'It lasted until the run ended.' : 'It still applies.');
  return [start, since].filter(Boolean).join(' ');
}

/** The reward that an alert about a flat reward names. Every release has worded it alike. */
export function flatRewardIn({ message }: RunAlert): number | undefined {
  const [, reward] = /scored episodes have the reward (\S+)\. /.exec(message) ?? [];
  return reward === undefined ? undefined : Number(reward);
}

/**
 * The reward above which a task counts as solved, for a `too_hard` alert. It lies halfway from what fails to what the
 * reference got, so that a small reward for the format does not count. Every release has worded these rewards alike.
 */
export function solvedAbove({ code, message }: RunAlert, flat: number): number | undefined {
  if (code !== 'too_hard') return undefined;
  const [, reference = 1, wrong = flat] = /a reference scores (\S+) and a wrong reply (\S+)\. /.exec(message) ?? [];
  return Math.max(flat, (Math.max(flat, Number(wrong)) + Number(reference)) / 2);
}

export function endsFlatReward(alert: RunAlert, flat: number, reward: number): boolean {
  const solved = solvedAbove(alert, flat);
  return solved === undefined ? reward !== flat : reward > solved;
}
