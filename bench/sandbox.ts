// The CPU that one sandboxed `print(1)` costs, against a bare start of the same interpreter.
import { execFileSync } from 'node:child_process';
import { Agent, request } from 'node:http';
import { tmpdir } from 'node:os';
import { json } from 'node:stream/consumers';
import { findProgram } from '../src/files/paths.ts';
import { withTemporaryFolder } from '../src/files/trees.ts';
import { probeConfinement } from '../src/isolation/probe.ts';
import { listProcesses } from '../src/isolation/process-table.ts';
import { SYSTEM_PATH } from '../src/isolation/process-tree.ts';
import { startSandbox } from '../src/sandbox/index.ts';
import type { RunResponse } from '../src/sandbox/protocol.ts';
import { cpuMsOf, type Finding, familyOf, inTurns, median } from './measure.ts';

const ROUNDS = 5;
const SANDBOXED_RUNS = 400;
const BARE_RUNS = 100;
const CLIENTS = 2;

interface Cost {
  cpuMs: number;
  kernelMs: number;
}

const agent = new Agent({ keepAlive: true });

export async function sandbox(): Promise<Finding[]> {
  const python = findProgram('python3', SYSTEM_PATH);
  const probe = await probeConfinement({ hidden: [] });
  if (!probe.confinement) throw new Error(probe.problem);
  if (!python) throw new Error('The system has no python3.');
  const { confinement } = probe;
  return withTemporaryFolder(tmpdir(), async (scratchDir) => {
    const provider = { kind: 'bubblewrap', image: 'host', confinement, cacheDir: scratchDir } as const;
    const options = { provider, token: 'bench', concurrency: CLIENTS, scratchDir, onFault: console.error };
    const { fusionUrl, close } = await startSandbox(options);
    const { bare, sandboxed } = await inTurns(ROUNDS, {
      bare: () => costPerRun(BARE_RUNS, async () => runBare(python)),
      sandboxed: () => costPerRun(SANDBOXED_RUNS, () => runSandboxed(fusionUrl)),
    }).finally(close);
    const finding = (work: string, cost: (round: Cost) => number): Finding => ({
      work,
      unit: 'ms',
      ours: median(sandboxed.map(cost)),
      peer: ['bare Python', median(bare.map(cost))],
    });
    return [
      { ...finding('Sandbox, CPU of `print(1)`', ({ cpuMs }) => cpuMs), target: ['at most', 0.5] },
      finding("The same, with the kernel's threads", ({ cpuMs, kernelMs }) => cpuMs + kernelMs),
    ];
  });
}

function runBare(interpreter: string): void {
  const loop = `for i in $(seq ${BARE_RUNS}); do "$0" -c 'print(1)'; done`;
  execFileSync('/bin/sh', ['-c', loop, interpreter], { env: { PATH: SYSTEM_PATH, LANG: 'C.UTF-8' }, stdio: 'ignore' });
}

async function runSandboxed(url: string): Promise<void> {
  const client = async () => {
    for (let run = 0; run < SANDBOXED_RUNS / CLIENTS; run++) {
      const answer = await new Promise((resolve, reject) => {
        request(url, { method: 'POST', agent }, (response) => resolve(json(response)))
          .on('error', reject)
          .end(JSON.stringify({ language: 'python', code: 'print(1)' }));
      });
      if ((answer as RunResponse).run_result?.stdout !== '1\n') throw new Error(JSON.stringify(answer));
    }
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
}

async function costPerRun(runs: number, work: () => Promise<void>): Promise<Cost> {
  const [cpu, kernel] = [ourCpuMs(), kernelThreadsCpuMs()];
  await work();
  return { cpuMs: (ourCpuMs() - cpu) / runs, kernelMs: (kernelThreadsCpuMs() - kernel) / runs };
}

/** This process, which is both the server and its clients, and all below it, living or ended. */
function ourCpuMs(): number {
  return cpuMsOf(familyOf(process.pid));
}

/** They dismantle namespaces after a run has ended. They also work for the rest of the machine. */
function kernelThreadsCpuMs(): number {
  const threads = listProcesses().filter(({ parent, group }) => parent === 2 && group === 0);
  return threads.length > 0 ? cpuMsOf(threads.map(({ pid }) => pid)) : Number.NaN;
}
