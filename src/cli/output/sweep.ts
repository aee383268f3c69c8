import type { Run } from '../../contract/api/runs.ts';
import type { ValidationResult } from '../../contract/api/sweeps.ts';
import { standingsOf } from '../../contract/sweep-standings.ts';
import { round, table } from './layout.ts';
import { type CommandResult, warn } from './result.ts';
import { settingsText } from './settings.ts';

export function sweepResult(newestFirst: Run[], limit?: number): CommandResult & { json: Run[] } {
  const { runs, doubts, evaluation } = standingsOf(newestFirst);
  warn(doubts);
  const shown = runs.slice(0, limit);
  const rows = shown.map(({ rank, run_id, state, validation, sweep }) => ({
    rank,
    run: run_id,
    state,
    validation: validation && validationText(validation),
    'best step': validation && `${validation.step}${validation.saved ? '' : ', no checkpoint found'}`,
    settings: settingsText(sweep?.settings ?? {}),
  }));
  const next = evaluation ? [`\nTo evaluate the best:\n  ${evaluation}`] : [];
  return { json: shown, text: [table(rows, 'No run of that sweep matches.'), ...next].join('\n') };
}

function validationText({ metric, value, unscored, at_worst }: ValidationResult): string {
  return `${metric} ${round(value)}${unscored > 0 ? ` (at worst ${round(at_worst)}, as ${unscored} had no reward)` : ''}`;
}
