import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listProcesses } from '../../../src/isolation/process-table.ts';
import type { Deployment } from '../deployment/deployment.ts';

/** A `sleep` that no other test or program runs, so that its processes can be counted from outside. */
export function uniqueSleep(): { command: string; count(): number; pids(): number[] } {
  const seconds = `600.${Math.floor(Math.random() * 1e9)}`;
  const pids = () => listProcesses().flatMap(({ pid }) => (commandLine(pid) === `sleep\0${seconds}\0` ? pid : []));
  return { command: `sleep ${seconds}`, count: () => pids().length, pids };
}

export function commandLine(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}

export function runnerPid({ home }: Deployment, runId: string): number {
  return JSON.parse(readFileSync(join(home.runs, runId, 'runner.json'), 'utf8')).pid;
}

export function episodeServerPid(deployment: Deployment, runId: string): number {
  const runner = runnerPid(deployment, runId);
  const server = listProcesses().find(
    ({ pid, parent }) => parent === runner && commandLine(pid).includes('episode-server'),
  );
  if (!server) throw new Error(`${runId} has no episode server.`);
  return server.pid;
}

/** The pids of a run's runner, in whatever namespace of this machine it is. A bootstrap's shell is not among them. */
export function runnersOf(runId: string): number[] {
  const isRunner = new RegExp(`/runner\\.js\0run\0[^\0]*/${runId}\0`);
  return listProcesses().flatMap(({ pid }) => (isRunner.test(commandLine(pid)) ? pid : []));
}

export async function killRunner(runId: string): Promise<void> {
  for (const pid of runnersOf(runId)) process.kill(pid, 'SIGKILL');
}
