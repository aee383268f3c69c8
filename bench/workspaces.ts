// How soon a real job's workspace answers, against `docker run` on the same image, and what idle ones hold.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { EnvironmentClient } from '../src/sdk/environment-client.ts';
import { Daemons } from '../test/support/daemons/daemons.ts';
import { PrivateNetwork } from '../test/support/machine/network.ts';
import { buildShellImage } from '../test/support/workspaces/shell-image.ts';
import { bytesOf, type Finding, familyOf, inTurns, median, timeMs } from './measure.ts';
import { type Site, withSite } from './site.ts';

const ROUNDS = 31;
const IDLE = 512;
const IMAGE = 'localhost/shell:1';
const MANIFEST = `name: shell
version: 1.0.0
tasks: {train: train.jsonl}
workspace: {}
verifier: {kind: plugin, entry: "builtin:number"}
`;

export function workspaces(): Promise<Finding[]> {
  return withSite(async (site) => {
    const image = buildShellImage(dirname(site.project));
    await site.write({
      '../home/server.yaml': JSON.stringify({ sandbox_image: image }),
      'shell/environment.yaml': MANIFEST,
      'shell/train.jsonl': '{"prompt": "Say 1.", "answer": 1}\n',
    });
    await site.tp('env', 'push', 'shell');
    const url = (await site.hold('--environment', 'shell')).variables.TUNEPLANE_JOB_ENVIRONMENT_URL;
    return [await withDocker(image, (run) => firstCommand(url, run)), ...(await idleMemory(site, url))];
  });
}

async function firstCommand(url: string | undefined, dockerRun: () => Promise<string>): Promise<Finding> {
  const client = await EnvironmentClient.connect(url);
  const { ours, docker } = await inTurns(ROUNDS, {
    ours: async () => {
      const ms = await timeMs(() => begin(client));
      await client.reply('1');
      return ms;
    },
    docker: () => timeMs(async () => requireAnswer(await dockerRun())),
  });
  client.close();
  const work = "From a reset to the answer of a workspace's first command";
  return { work, unit: 'ms', ours: median(ours), peer: ['`docker run`', median(docker)], target: ['at most', 0.1] };
}

async function idleMemory(site: Site, url: string | undefined): Promise<Finding[]> {
  const kernelBefore = kernelBytes();
  const clients: EnvironmentClient[] = [];
  while (clients.length < IDLE) {
    const client = await EnvironmentClient.connect(url);
    clients.push(client);
    await begin(client);
  }
  const [, ...job] = familyOf(site.address.pid);
  const [processes, kernel] = [job.reduce((total, pid) => total + bytesOf(pid), 0), kernelBytes() - kernelBefore];
  for (const client of clients) client.close();
  return [
    { work: `Memory of a job with ${IDLE} idle workspaces`, unit: 'GB', ours: processes / 1e9, target: ['at most', 1] },
    {
      work: "The same, with the kernel's own growth",
      unit: 'GB',
      ours: (processes + kernel) / 1e9,
      target: ['at most', 1],
    },
  ];
}

async function begin(client: EnvironmentClient): Promise<void> {
  await client.reset({ index: 0 });
  requireAnswer((await client.callTool('bash', { command: 'echo $((6 * 7))' })).observation.result?.data);
}

function requireAnswer(printed: unknown): void {
  if (String(printed).trim() !== '42') throw new Error(`The command printed ${printed}.`);
}

/** A Docker daemon of the benchmark's own, which takes root. */
async function withDocker<Result>(
  image: string,
  use: (run: () => Promise<string>) => Promise<Result>,
): Promise<Result> {
  const network = await PrivateNetwork.open();
  const daemons = new Daemons(network, 'docker');
  const docker = async (...words: string[]) =>
    (await promisify(execFile)('docker', [`--host=unix://${join(daemons.dir, 'docker.sock')}`, ...words])).stdout;
  try {
    await daemons.until(() => docker('version'));
    await promisify(execFile)('tar', ['-C', image, '-cf', `${image}.tar`, '.']);
    await docker('import', `${image}.tar`, IMAGE);
    return await use(() => docker('run', IMAGE, 'bash', '-c', 'echo $((6 * 7))'));
  } finally {
    await daemons.close();
    network.close();
  }
}

/** What namespaces, mounts and threads cost, which no process is charged for. */
function kernelBytes(): number {
  const fields = readFileSync('/proc/meminfo', 'utf8').matchAll(/^(?:Slab|KernelStack|Percpu):\s*(\d+)/gm);
  return [...fields].reduce((total, [, kib]) => total + 1024 * Number(kib), 0);
}
