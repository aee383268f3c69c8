import type { Run } from '../../contract/api/runs.ts';
import { isFinal } from '../../contract/run-state.ts';
import { round, table } from './layout.ts';
import { type CommandResult, warn } from './result.ts';
import { settingsText } from './settings.ts';

/** The most that the API lists at once, which is more than any sweep has. */
export const WHOLE_SWEEP = 10_000;

/** A sweep's runs, the best first. Those without a rank follow in the order of the grid. */
export function sweepResult(newestFirst: Run[], limit?: number): CommandResult & { json: Run[] } {
  const runs = newestFirst.toReversed().sort((a, b) => (a.rank ?? WHOLE_SWEEP) - (b.rank ?? WHOLE_SWEEP));
  warn(doubtsAbout(runs));
  const shown = runs.slice(0, limit);
  const rows = shown.map(({ rank, run_id, state, validation, sweep }) => ({
    rank,
    run: run_id,
    state,
    validation: validation && `${validation.metric} ${round(validation.value)}`,
    'best step': validation?.step,
    settings: settingsText(sweep?.settings ?? {}),
  }));
  const best = runs.find(({ rank }) => rank === 1);
  const next = best
    ? [`\nEvaluate the best with "tp eval ${best.experiment} --run-id ${best.run_id} --step best".`]
    : [];
  return { json: shown, text: [table(rows, 'No run of that sweep matches.'), ...next].join('\n') };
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
    hasEnded ? [] : 'some runs have not ended, so the ranks may change.',
    new Set(ranked.map(({ validation }) => validation?.tasks)).size > 1
      ? 'these runs validated on different tasks, as when their seeds differ, so the ranks say less about their settings.'
      : [],
  ].flat();
}
