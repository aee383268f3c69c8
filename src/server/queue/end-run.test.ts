import { expect, test } from 'vitest';
import type { ExitRecord } from '../../contract/api/ingest.ts';
import { killedForMemory, type Termination } from '../../executors/executor.ts';
import { withVerdict } from './end-run.ts';

const ended = { exit_code: null, ended_at: '2030-01-01T00:00:00.000Z' };
const lost: ExitRecord = { ...ended, state: 'failed', reason: 'Rank 1 was lost.', cause: 'node_lost' };
const signalled: ExitRecord = { ...ended, state: 'stopped', reason: null, cause: 'preempted' };
const preempted: Termination = { state: 'stopped', reason: 'Slurm preempted it.', cause: 'preempted' };

test.each<[string, ExitRecord, Termination | undefined, ExitRecord['cause']]>([
  [
    'a job preempted as it was stopped for its faults',
    { ...ended, state: 'failed', reason: 'Faults.', is_own_stop: true },
    preempted,
    undefined,
  ],
  ['a lost rank', lost, undefined, 'node_lost'],
  ['a rank that was lost for memory', lost, killedForMemory('Rank 1'), undefined],
  ['a job that was cancelled in its engine', signalled, { state: 'stopped', reason: 'It was cancelled.' }, undefined],
  ['a command that a preemption ended', { ...ended, state: 'failed', reason: 'Code 143.' }, preempted, 'preempted'],
  [
    'a job preempted after its time limit',
    { ...ended, state: 'stopped', reason: 'Time ran out.' },
    preempted,
    undefined,
  ],
])('the outside cause of %s', (_, record, verdict, cause) => {
  expect(withVerdict(record, verdict).cause).toBe(cause);
});
