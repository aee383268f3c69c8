import type { Command } from 'commander';
import { addMaintenanceCommands } from './admin-maintenance.ts';
import { addUsageCommand } from './admin-usage.ts';

export function addQueueCommands(admin: Command): void {
  addMaintenanceCommands(admin);
  addUsageCommand(admin);
}
