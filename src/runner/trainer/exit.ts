import { constants } from 'node:os';
import type { ExitRecord } from '../../contract/api/ingest.ts';
import type { TrainerExit } from './trainer.ts';

export type JobExit = Omit<ExitRecord, 'ended_at'>;

export function jobExitOf({ code, started, rank }: TrainerExit): JobExit {
  if (!started) return { state: 'failed', exit_code: null, reason: 'The job could not be confined. The log says why.' };
  if (code === 0) return { state: 'succeeded', exit_code: 0, reason: null };
  const [signal] = Object.entries(constants.signals).find(([, number]) => number + 128 === code) ?? [];
  const hint = signal === 'SIGKILL' ? ' (SIGKILL, often for want of memory)' : signal ? ` (${signal})` : '';
  const who = rank === undefined ? 'The command' : `Rank ${rank}`;
  return { state: 'failed', exit_code: code, reason: `${who} exited with code ${code}${hint}.` };
}

export function exitCodeOf({ code, started }: TrainerExit): number | null {
  return started ? code : null;
}
