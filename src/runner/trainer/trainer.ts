import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import type { Mount } from '../../contract/isolation.ts';
import { VARIABLE_NAME } from '../../contract/job-environment.ts';
import { ProcessTree, SYSTEM_PATH, type TreeExit } from '../../isolation/process-tree.ts';
import { runtimeMounts, runtimeVariables } from '../../isolation/runtime.ts';
import type { TrainerSink } from '../spools/sink.ts';
import { monitor } from './monitor.ts';
import type { TrainerConfig } from './trainer-config.ts';

/** The job's own command, on all of its nodes. */
export interface Trainer {
  /** Resolves when it has succeeded everywhere, or has failed anywhere. */
  exited: Promise<TrainerExit>;
  /** Gives what still runs `graceMs` after SIGTERM. Resolves once no process is left, and all output is handed over. */
  end(graceMs: number): Promise<void>;
}

export interface TrainerExit {
  /** Null if its node was lost. */
  code: number | null;
  started: boolean;
  /** Only for a job on several nodes. */
  rank?: number;
}

/** The job's own command on this machine, with the contract's variables and nothing of the runner's. */
export class NodeTrainer implements Trainer {
  readonly tree: ProcessTree;
  readonly exited: Promise<TreeExit>;
  readonly #drained: Promise<unknown>;
  readonly #watching = new AbortController();
  #hasExited = false;
  #ended: Promise<void> | undefined;

  constructor(config: TrainerConfig, scratchDir: string, sink: TrainerSink) {
    const { command, cwd, confinement, tag, runtime, devices, supervision } = config;
    const mounts = runtime ? [...runtimeMounts(runtime), ...machineMounts(config, sink), ...config.mounts] : [];
    this.tree = new ProcessTree({ command, cwd, env: variablesOf(config), confinement, mounts, scratchDir, tag });
    this.exited = this.tree.exited.finally(() => {
      this.#hasExited = true;
    });
    const { output } = this.tree;
    this.#drained = once(output, 'close');
    output.setEncoding('utf8').on('data', (text: string) => sink.output(text) || this.#hasExited || output.pause());
    monitor({ trainer: this.tree, devices, supervision, sink }, this.#watching.signal).catch((error) =>
      sink.interrupt('failed', `The log cannot be written: ${messageOf(error)}.`),
    );
  }

  resumeOutput(): void {
    this.tree.output.resume();
  }

  end(graceMs: number): Promise<void> {
    this.#ended ??= this.#end(graceMs);
    return this.#ended;
  }

  async #end(graceMs: number): Promise<void> {
    this.#watching.abort();
    await (this.#hasExited ? this.tree.kill() : this.tree.stop(graceMs));
    this.resumeOutput();
    // Unconfined, a process that escaped every way of finding it could hold the pipe open for ever.
    const timer = setTimeout(() => this.tree.output.destroy(), 5000);
    await this.#drained;
    clearTimeout(timer);
  }
}

function variablesOf({ runtime, variables }: TrainerConfig): Record<string, string> {
  const base = runtime ? runtimeVariables(runtime) : imageVariables();
  // On a machine with no Node of its own, the capsule's serves.
  const hasNode = (base.PATH ?? '').split(':').some((folder) => existsSync(join(folder, 'node')));
  const PATH = [base.PATH, ...(hasNode ? [] : [dirname(process.execPath)])].join(':');
  const PYTHONPATH = [variables.PYTHONPATH, base.PYTHONPATH].filter(Boolean).join(':');
  return { ...base, PATH, ...variables, PYTHONPATH };
}

/** An image's own ENV, such as LD_LIBRARY_PATH, is a part of its runtime. */
function imageVariables(): Record<string, string> {
  const isOfImage = (name: string) =>
    VARIABLE_NAME.test(name) && !/^(TRAINPLANE_.*|HOME|TMPDIR|PWD|OLDPWD)$/.test(name);
  const own = Object.entries(process.env).filter(([name, value]) => value && isOfImage(name));
  return { PATH: SYSTEM_PATH, LANG: 'C.UTF-8', PYTHONUNBUFFERED: '1', ...Object.fromEntries(own) };
}

/**
 * The profile's mounts, and all of the machine's GPU devices or none. With only some, CUDA would renumber them and
 * CUDA_VISIBLE_DEVICES would stop matching nvidia-smi; the watchdog holds a job to its own.
 */
function machineMounts({ profile: { profile, mounts, hasRealGpus } }: TrainerConfig, sink: TrainerSink): Mount[] {
  const wanted = hasRealGpus ? /^(infiniband|nvidia.*|gdrdrv|kfd|dri|dxg)$/ : /^infiniband$/;
  const devices = readdirSync('/dev').filter((name) => wanted.test(name));
  if (hasRealGpus && devices.every((name) => name === 'infiniband')) {
    sink.notice(
      `warning: the profile ${profile} has GPUs, but this machine has no GPU device. Is it meant to be "emulated: true"?`,
    );
  }
  const folders = mounts.map(({ path, writable }): Mount => {
    if (existsSync(path)) return { source: path, access: writable ? 'write' : 'read' };
    const problem = `The profile ${profile} mounts ${path}, which does not exist on this machine.`;
    throw new TrainplaneError('failed', `${problem} Ask an administrator to correct server.yaml.`);
  });
  return [...devices.map((name): Mount => ({ source: join('/dev', name), access: 'device' })), ...folders];
}
