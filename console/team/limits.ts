import type { Quota, Usage } from '../../src/contract/api/quotas.ts';
import { number } from '../ui/format.ts';
import type { Column } from '../ui/table.tsx';

export const LIMITS: [keyof Usage, string][] = [
  ['gpus', 'GPUs'],
  ['jobs', 'Jobs'],
  ['daily_gpu_hours', 'GPU-hours today'],
];

export const used = (amount: number) => number(Math.round(amount * 100) / 100);

/** What a user or a group holds, against its quota. */
export const USE_COLUMNS: Column<{ usage: Usage; quota: Quota }>[] = LIMITS.map(([limit, title]) => ({
  title,
  kind: 'number',
  cell: ({ usage, quota }) => `${used(usage[limit])}${quota[limit] === null ? '' : ` of ${number(quota[limit])}`}`,
}));
