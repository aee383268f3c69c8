// How the command line and the console both read a sweep's runs.
import { shellWord } from '../text/shell.ts';
import type { Run } from './api/runs.ts';
import { isFinal } from './run-state.ts';

/** The most that the API lists at once, which is more than any sweep has. */
export const WHOLE_SWEEP = 10_000;
/** Keys of TRL's configs. Of a value that a job only reported, nothing else shows what it was measured on. */
const CHOOSE_WHAT_IS_HELD_BACK = /^(seed|validation|data_files)$/;
const CHANGE_THE_LOSS = /^(beta|model|max_length|loss_type|label_smoothing|\w+_only_loss|\w*desirable_weight)$/;

export interface Standings {
  /** The best first. Those without a rank follow in the order of the grid. */
  runs: Run[];
  /** Why the ranks may say less than they seem to. Each starts in lower case, to follow "warning:". */
  doubts: string[];
  /** The command that evaluates the best run, if one has a rank. */
  evaluation: string | undefined;
}

export function standingsOf(newestFirst: Run[]): Standings {
  const runs = newestFirst.toReversed().sort((a, b) => (a.rank ?? WHOLE_SWEEP) - (b.rank ?? WHOLE_SWEEP));
  const best = runs.find(({ rank }) => rank === 1);
  return { runs, doubts: doubtsAbout(runs), evaluation: best && evaluationOf(best) };
}

function evaluationOf({ experiment, run_id, environments, sweep }: Run): string {
  const environment = environments.length === 1 ? [] : ['--environment', 'REF'];
  const settings = Object.entries(sweep?.settings ?? {}).flatMap((pair) => ['--set', pair.join('=')]);
  return ['tp', 'eval', experiment, '--run-id', run_id, '--step', 'best', ...environment, ...settings]
    .map(shellWord)
    .join(' ');
}

function settingsLike({ sweep }: Run, pattern: RegExp): string {
  return JSON.stringify(Object.entries(sweep?.settings ?? {}).filter(([key]) => pattern.test(key)));
}

function variesIn(runs: Run[], aspectOf: (run: Run) => string): boolean {
  return new Set(runs.map(aspectOf)).size > 1;
}

function doubtsAbout(runs: Run[]): string[] {
  const ranked = runs.filter(({ rank }) => rank);
  const hasEnded = runs.every(({ state }) => isFinal(state));
  if (ranked.length === 0)
    return hasEnded && runs.some(({ state, validation }) => state === 'succeeded' && !validation)
      ? [
          'these runs have no validation, and nothing else ranks a sweep. Hold a share back, as with --set validation=0.1.',
        ]
      : [];
  return [
    ranked[0]?.validation?.metric === 'loss' && variesIn(ranked, (run) => settingsLike(run, CHANGE_THE_LOSS))
      ? 'the grid changes how the loss is computed, so a lower one need not be better. Compare them with "tp job metrics".'
      : [],
    hasEnded ? [] : 'some runs have not ended, so the ranks may change.',
    variesIn(ranked, (run) => run.validation?.tasks ?? settingsLike(run, CHOOSE_WHAT_IS_HELD_BACK))
      ? 'these runs validated on different tasks, as when their seeds differ, so the ranks say less about their settings.'
      : [],
  ].flat();
}
