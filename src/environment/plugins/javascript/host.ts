// The host of a JavaScript plugin. Its workers are threads, which can be ended even in an endless loop.
import { Worker } from 'node:worker_threads';
import { onLines } from '../../../files/lines.ts';

const [role, entry, socketPath] = process.argv.slice(2);
const workers = new Map<string, Worker>();

onLines(process.stdin, (line) => {
  const [verb, id = ''] = line.split(' ');
  if (verb === 'kill') return void workers.get(id)?.terminate();
  const worker = new Worker(new URL('./plugin-worker.js', import.meta.url), {
    workerData: { id, role, entry, socketPath },
  });
  worker.on('error', (error) => console.error(error)).on('exit', () => workers.delete(id));
  workers.set(id, worker);
});
process.stdin.on('end', () => process.exit());
// Every thread's output is piped to these.
for (const stream of [process.stdout, process.stderr]) stream.setMaxListeners(0);
