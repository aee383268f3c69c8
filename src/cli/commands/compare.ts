import type { Command } from 'commander';
import { api } from '../connection/connection.ts';
import { comparisonText } from '../output/report.ts';
import { action } from '../output/result.ts';

export function register(program: Command): void {
  program
    .command('compare')
    .description('compare two evaluations of the same tasks, task by task')
    .argument('<a>', "an evaluation's run")
    .argument('<b>', 'another; the difference is its score less the first')
    .action(
      action(async (a: string, b: string) => {
        const comparison = await (await api()).compare(a, b);
        return { json: comparison, text: comparisonText(comparison) };
      }),
    );
}
