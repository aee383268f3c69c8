import { once } from 'node:events';
import { messageOf } from '../../contract/errors.ts';
import { ProcessTree, type TreeExit } from '../../isolation/process-tree.ts';
import type { TrainerSink } from '../spools/sink.ts';
import { monitor } from './monitor.ts';
import type { TrainerConfig } from './trainer-config.ts';
import { treeOptionsOf } from './tree-options.ts';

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
    const { devices, supervision } = config;
    this.tree = new ProcessTree(treeOptionsOf(config, scratchDir));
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
