import type { EvaluationReport } from '../../contract/api/evaluations.ts';
import { count, oneLine, round, span, table } from './layout.ts';

/** The tables of a report's components and groups. An older server's report has neither. */
export function breakdownTables({ components, by_group, group_by, scored }: EvaluationReport): string[] {
  const ofComponents = Object.entries(components ?? {}).map(([name, { mean, interval, tasks, attempts }]) => ({
    component: oneLine(name),
    mean: round(mean),
    '95% interval': span(interval),
    tasks: attempts < scored ? `${tasks} (only ${attempts} of ${count(scored, 'attempt')} have it)` : tasks,
  }));
  const ofGroups = Object.entries(by_group ?? {}).map(([name, { score, interval, tasks }]) => ({
    [`by ${oneLine(group_by ?? 'group')}`]: name,
    score: round(score),
    '95% interval': span(interval),
    tasks,
  }));
  return [table(ofComponents, ''), table(ofGroups, '')].filter(Boolean);
}
