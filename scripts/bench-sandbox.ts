// The CPU that one sandboxed `print(1)` costs, against a bare start of the same interpreter. Rounds of the two
// alternate, so that other load on the machine weighs on both alike.
import { execFileSync } from 'node:child_process';
import { Agent, request } from 'node:http';
import { cpus, tmpdir } from 'node:os';
import { json } from 'node:stream/consumers';
import { findProgram } from '../src/files/paths.ts';
import { withTemporaryFolder } from '../src/files/trees.ts';
import { withDescendants } from '../src/isolation/members.ts';
import { probeConfinement } from '../src/isolation/probe.ts';
import { listProcesses, resourceUse } from '../src/isolation/process-table.ts';
import { SYSTEM_PATH } from '../src/isolation/process-tree.ts';
import { startSandbox } from '../src/sandbox/index.ts';
import type { RunResponse } from '../src/sandbox/protocol.ts';

const ROUNDS = 5;
const SANDBOXED_RUNS = 400;
const BARE_RUNS = 100;
const CLIENTS = 2;

const python = findProgram('python3', SYSTEM_PATH);
const probe = await probeConfinement({ hidden: [] });
if (!probe.confinement) throw new Error(probe.problem);
if (!python) throw new Error('The system has no python3.');
const { confinement } = probe;
const agent = new Agent({ keepAlive: true });

await withTemporaryFolder(tmpdir(), async (scratchDir) => {
  const provider = { kind: 'bubblewrap', image: 'host', confinement, cacheDir: scratchDir } as const;
  const options = { provider, token: 'bench', concurrency: CLIENTS, scratchDir, onFault: console.error };
  const { fusionUrl, close } = await startSandbox(options);
  await runSandboxed(fusionUrl);
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    const bare = await costPerRun(BARE_RUNS, async () => runBare(python));
    const sandboxed = await costPerRun(SANDBOXED_RUNS, () => runSandboxed(fusionUrl));
    rounds.push({
      'bare ms': rounded(bare.cpuMs),
      'sandbox ms': rounded(sandboxed.cpuMs),
      ratio: rounded(sandboxed.cpuMs / bare.cpuMs),
      'with kernel threads': rounded((sandboxed.cpuMs + sandboxed.kernelMs) / (bare.cpuMs + bare.kernelMs)),
      'runs/s': Math.round(1000 / sandboxed.wallMs),
    });
  }
  await close();
  console.log(`${cpus().length} x ${cpus()[0]?.model}, Node ${process.version}, ${python}`);
  console.table(rounds);
  const median = rounds.map(({ ratio }) => ratio).sort((a, b) => a - b)[Math.floor(ROUNDS / 2)];
  console.log(`Median CPU ratio: ${median} (target: at most 0.5)`);
});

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

async function costPerRun(runs: number, work: () => Promise<void>) {
  const [cpu, kernel, started] = [ourCpuMs(), kernelThreadsCpuMs(), performance.now()];
  await work();
  const wallMs = (performance.now() - started) / runs;
  return { wallMs, cpuMs: (ourCpuMs() - cpu) / runs, kernelMs: (kernelThreadsCpuMs() - kernel) / runs };
}

/** This process, which is both the server and its clients, and all below it, living or ended. */
function ourCpuMs(): number {
  return cpuMsOf(withDescendants(({ pid }) => pid === process.pid));
}

/** They dismantle namespaces after a run has ended. They also work for the rest of the machine. */
function kernelThreadsCpuMs(): number {
  const threads = listProcesses().filter(({ parent, group }) => parent === 2 && group === 0);
  return threads.length > 0 ? cpuMsOf(threads) : Number.NaN;
}

function cpuMsOf(processes: { pid: number }[]): number {
  return processes.reduce((sum, { pid }) => sum + (resourceUse(pid)?.cpuSeconds ?? 0) * 1000, 0);
}

function rounded(value: number): number {
  return Number(value.toFixed(2));
}
