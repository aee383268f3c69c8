// The host of a JavaScript plugin. Each worker leads a process group, so killing it ends what it started too.

import { type ChildProcess, spawn } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onLines } from '../../../files/lines.ts';
import { killGroup } from '../../../isolation/kill-group.ts';

const WORKER = fileURLToPath(new URL('./plugin-worker.js', import.meta.url));
const workers = new Map<string, ChildProcess>();

onLines(process.stdin, (line) => {
  const [verb, id = ''] = line.split(' ');
  if (verb === 'kill') return void workers.get(id)?.kill('SIGKILL');
  const scratchDir = join(tmpdir(), `worker-${process.pid}-${id}`);
  const worker = spawn(process.execPath, [WORKER, ...process.argv.slice(2), id, scratchDir], {
    stdio: ['ignore', 'inherit', 'inherit'],
    detached: true,
  });
  workers.set(id, worker);
  worker.on('error', (error) => console.error(error));
  worker.on('exit', () => {
    workers.delete(id);
    // If it died before it called in, the server would wait minutes for it. A call in its name that hangs up ends that.
    connect(process.argv.at(-1) ?? '')
      .on('error', () => {})
      .resume()
      .end(`${id}\n`);
    killGroup(worker.pid);
    rm(scratchDir, { recursive: true, force: true }).catch(() => {});
  });
});
process.stdin.on('end', () => {
  for (const worker of workers.values()) killGroup(worker.pid);
  process.exit();
});
