import type { User } from '../../contract/api/accounts.ts';
import { table } from './layout.ts';

export function userTable(users: User[]): string {
  const rows = users.map(({ name, role, disabled, quota }) => ({
    user: name,
    role: disabled ? `${role} (disabled)` : role,
    gpus: quota.gpus,
    jobs: quota.jobs,
    'gpu-hours/day': quota.daily_gpu_hours,
  }));
  return table(rows, '');
}
