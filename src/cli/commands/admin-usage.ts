import { writeFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import type { UsageReport } from '../../contract/api/queue.ts';
import { toCsv } from '../../formats/csv.ts';
import { api } from '../connection/connection.ts';
import { moment } from '../input/moment.ts';
import { count, table } from '../output/layout.ts';
import { action, type CommandResult } from '../output/result.ts';

const KINDS = ['user', 'group', 'profile'] as const;
type Kind = (typeof KINDS)[number];

const UNNAMED: Record<Kind, string> = { user: '', group: '(no group)', profile: '(unknown)' };

interface Flags {
  since?: string;
  until?: string;
  by?: Kind;
  csv?: boolean;
  output?: string;
}

export function addUsageCommand(admin: Command): void {
  admin
    .command('usage')
    .description('show GPU-hours by user, group and profile')
    .option('--since <when>', 'a UTC date or time, or an age; by default 30d', moment)
    .option('--until <when>', 'the same; a date means the start of that day. By default, now', moment)
    .addOption(new Option('--by <kind>', 'only this table').choices(KINDS))
    .option('--csv', 'print CSV')
    .option('-o, --output <file>', 'write that CSV to a file')
    .action(action(usage));
}

async function usage({ since = moment('30d'), until, by, csv, output }: Flags): Promise<CommandResult> {
  const report = await (await api()).usage({ since, until });
  const kinds = by ? [by] : [...KINDS];
  const left = KINDS.filter((kind) => !kinds.includes(kind)).map((kind) => [`by_${kind}`, undefined]);
  const json = { ...report, ...Object.fromEntries(left) };
  if (!output) return { json, text: csv ? csvOf(report, kinds) : textOf(report, kinds) };
  await writeFile(output, `${csvOf(report, kinds)}\n`);
  return { json: { ...json, file: output }, text: `${headlineOf(report)} Wrote ${output}.` };
}

function csvOf(report: UsageReport, kinds: Kind[]): string {
  const rows = kinds.flatMap((kind) =>
    report[`by_${kind}`].map(({ name, gpu_hours, runs }) => [kind, name, Number(gpu_hours.toFixed(6)), runs]),
  );
  return toCsv([['by', 'name', 'gpu_hours', 'runs'], ...rows]);
}

function textOf(report: UsageReport, kinds: Kind[]): string {
  const tables = kinds.map((kind) => {
    const rows = report[`by_${kind}`].map(({ name, gpu_hours, runs }) => ({
      [kind]: name ?? UNNAMED[kind],
      'gpu-hours': gpu_hours.toFixed(2),
      runs,
    }));
    return table(rows, '');
  });
  return [headlineOf(report), ...tables].filter(Boolean).join('\n\n');
}

function headlineOf({ gpu_hours, runs, since, until }: UsageReport): string {
  const [from, to] = [since, until].map((time) => time.slice(0, 16).replace('T', ' '));
  return `${gpu_hours.toFixed(2)} GPU-hours in ${count(runs, 'run')}, from ${from} to ${to} UTC.`;
}
