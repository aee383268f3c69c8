import { join } from 'node:path';
import { CAPSULE_VARIABLES, RUNNER_CONFIG_FILE, type RunnerConfig } from '../../contract/api/runner-config.ts';
import { messageOf } from '../../contract/errors.ts';
import type { NodeLaunch } from '../../contract/executor.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { writeJsonFile } from '../../files/json-file.ts';
import { capsuleCommand, stageCapsule } from '../capsule.ts';
import { containersOf, nodeMounts, poolsOfStage, runnerMounts, serverUser } from '../containers.ts';
import { type Executor, engineName, type JobStatus, killedForMemory, type RunDeployment } from '../executor.ts';
import { type Daemon, nodeContainer, PART_LABEL, RUN_LABEL, runnerContainer } from './bodies.ts';
import { DockerApi, tolerate } from './docker-api.ts';
import { Images } from './images.ts';
import type { DockerSettings } from './settings.ts';

const PULL_TIMEOUT_MS = 2000;
/** 137 is SIGKILL. A daemon that has crashed, or whose machine has, gives 255 to the containers that it had. */
const LOST_CODES = [137, 255];

interface Container {
  Id: string;
  Config: { Labels: Record<string, string> };
  State: { Status: string; Running: boolean; OOMKilled: boolean; ExitCode: number; Error: string };
}

/** A container for the runner and one for each node, on the daemon of the server's own machine. */
export class DockerExecutor implements Executor {
  readonly pollMs: number;
  readonly images: Images;
  readonly #api: DockerApi;
  readonly #network: string;

  constructor({ socket, network, poll_interval }: DockerSettings) {
    this.pollMs = poll_interval * 1000;
    this.#api = new DockerApi(socket);
    this.#network = network;
    this.images = new Images(this.#api);
  }

  async start(deployment: RunDeployment, config: RunnerConfig): Promise<string | undefined> {
    const { spec, storageRoot, privateDir } = deployment;
    const { image, runner_image, bubblewrap } = containersOf(spec);
    for (const name of new Set([image, runner_image])) {
      if (!(await this.images.idOf(name, PULL_TIMEOUT_MS))) return `Pulling the image ${name}.`;
    }
    const daemon = await this.#daemon();
    if (daemon.isRootless && bubblewrap) throw new Error('A rootless daemon cannot have "bubblewrap: true". Unset it');
    writeJsonFile(join(privateDir, RUNNER_CONFIG_FILE), config);
    const part = {
      ...partOf(spec, 'runner'),
      image: runner_image,
      command: capsuleCommand(await stageCapsule(storageRoot), 'runner', 'run', privateDir),
      mounts: await runnerMounts(deployment, config),
      user: serverUser(),
    };
    await this.#run(`${engineName(spec)}-runner`, runnerContainer(daemon, part, bubblewrap));
    return undefined;
  }

  async startNodes(deployment: RunDeployment, launch: NodeLaunch): Promise<void> {
    const { spec, storageRoot, user } = deployment;
    const daemon = await this.#daemon();
    const capsule = await stageCapsule(storageRoot);
    const mounts = await nodeMounts(deployment, launch);
    const env = { [CAPSULE_VARIABLES.runner]: launch.runner, [CAPSULE_VARIABLES.token]: launch.token };
    const devices = [...deployment.devices];
    for (const { nodes, request, firstRank } of poolsOfStage(spec, launch.stage)) {
      for (let rank = firstRank; rank < firstRank + nodes; rank++) {
        const command = capsuleCommand(capsule, 'node-agent', String(rank));
        const name = launch.stage === 'cache' ? launch.stage : String(rank);
        const part = { ...partOf(spec, name), image: containersOf(spec).image, command, mounts, user };
        const body = nodeContainer(daemon, part, { request, devices: devices.splice(0, request.gpus), env });
        await this.#run(`${engineName(spec)}-${name}`, body);
      }
    }
  }

  async inspect(spec: JobSpec): Promise<JobStatus> {
    const found = await Promise.all(
      (await this.#idsOf(spec)).map((id) => this.#api.find<Container>(`/containers/${id}/json`)),
    );
    const all = found
      .filter((container) => container !== undefined)
      .filter(({ Config }) => Config.Labels[PART_LABEL] !== 'cache');
    const runner = all.find(({ Config }) => Config.Labels[PART_LABEL] === 'runner');
    const hasLiveNodes = all.some((container) => container !== runner && container.State.Running);
    if (!runner || runner.State.Status === 'created') {
      return { runner: 'absent', hasLiveNodes, breakdown: "The runner's container was removed in Docker." };
    }
    const starved = all.find(({ State }) => State.OOMKilled && State.ExitCode !== 0);
    const broken = [runner, ...all].find(({ State }) => State.Status === 'exited' && State.ExitCode !== 0);
    return {
      runner: runner.State.Running ? 'running' : 'ended',
      hasLiveNodes,
      termination: starved && killedForMemory(labelOf(starved)),
      breakdown: broken && (await this.#breakdown(broken)),
      isLost: broken && LOST_CODES.includes(broken.State.ExitCode),
    };
  }

  async destroy(spec: JobSpec): Promise<boolean> {
    for (const id of await this.#idsOf(spec)) {
      await this.#api.json('DELETE', `/containers/${id}?force=1&v=1`).catch(tolerate(404, 409));
    }
    return (await this.#idsOf(spec)).length === 0;
  }

  async check(): Promise<string | undefined> {
    try {
      const { MemoryLimit } = await this.#api.json<{ MemoryLimit: boolean }>('GET', '/info');
      return MemoryLimit ? undefined : 'Docker cannot limit memory here. Give it the memory controller of cgroups.';
    } catch (error) {
      return `${messageOf(error)} Start it, let the server's account use its socket, or set executors.docker.socket.`;
    }
  }

  async #run(name: string, body: object): Promise<void> {
    // One that exists was made by an attempt that was cut short, or whose answer was lost.
    const earlier = await this.#api.find<Container>(`/containers/${name}/json`);
    if (earlier && earlier.State.Status !== 'created') return;
    if (!earlier) await this.#api.json('POST', `/containers/create?name=${name}`, body);
    await this.#api.json('POST', `/containers/${name}/start`).catch(tolerate(304));
  }

  async #idsOf({ run_id }: JobSpec): Promise<string[]> {
    const filters = encodeURIComponent(JSON.stringify({ label: [`${RUN_LABEL}=${run_id}`] }));
    return (await this.#api.json<{ Id: string }[]>('GET', `/containers/json?all=1&filters=${filters}`)).map(
      ({ Id }) => Id,
    );
  }

  async #breakdown(container: Container): Promise<string> {
    const { ExitCode: code, Error: error } = container.State;
    const words = error || (await this.#api.lastWords(container.Id).catch(() => ''));
    return `${labelOf(container)} ${code === 137 ? 'was killed' : `exited with code ${code}`} in Docker. ${words}`.trim();
  }

  async #daemon(): Promise<Daemon> {
    const { SecurityOptions: options } = await this.#api.json<{ SecurityOptions?: string[] }>('GET', '/info');
    const { Components: parts } = await this.#api.json<{ Components?: { Name: string }[] }>('GET', '/version');
    return {
      isRootless: options?.includes('name=rootless') ?? false,
      isPodman: parts?.some(({ Name }) => Name.includes('Podman')) ?? false,
      network: this.#network,
    };
  }
}

function partOf({ run_id, supervision }: JobSpec, part: string) {
  return { runId: run_id, part, graceS: supervision.stop_grace_s };
}

function labelOf({ Config: { Labels } }: Container): string {
  return Labels[PART_LABEL] === 'runner' ? 'The runner' : `Rank ${Labels[PART_LABEL]}`;
}
