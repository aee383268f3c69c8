// What the command, the console and the server read from an alert, and say of it.
import type { RunAlert } from './api/alerts.ts';

/** As in "Over. It applied from step 1 to step 18." It is empty if nothing is known. `when` words a time. */
export function alertPeriod(alert: RunAlert, hasRunEnded: boolean, when: (time: string) => string): string {
  const { over, first_step: first, last_step: last, raised_at: raised, ended_at: ended } = alert;
  if (over && first !== undefined && last !== undefined)
    return `Over. It applied ${first === last ? `at step ${first}` : `from step ${first} to step ${last}`}.`;
  if (over && raised && ended) return `Over. It was raised ${when(raised)}, and ended ${when(ended)}.`;
  if (over) return "Over. The run's latest episodes no longer show it.";
  const start = first === undefined ? raised && `Raised ${when(raised)}.` : `It began at step ${first}.`;
  const since = over === false && (hasRunEnded ? 'It lasted until the run ended.' : 'It still applies.');
  return [start, since].filter(Boolean).join(' ');
}

/** The reward that an alert about a flat reward names. Every release has worded it alike. */
export function flatRewardIn({ message }: RunAlert): number | undefined {
  const [, reward] = /scored episodes have the reward (\S+)\. /.exec(message) ?? [];
  return reward === undefined ? undefined : Number(reward);
}

/** A policy that solves no task has not begun to by scoring less. */
export function endsFlatReward(code: string, flat: number, reward: number): boolean {
  return code === 'too_hard' ? reward > flat : reward !== flat;
}
