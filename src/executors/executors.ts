import { join } from 'node:path';
import { DockerExecutor } from './docker/docker-executor.ts';
import type { Executor } from './executor.ts';
import { KubernetesExecutor } from './kubernetes/kubernetes-executor.ts';
import { LocalExecutor } from './local/local-executor.ts';
import type { DockerSettings, EngineAddress } from './settings.ts';
import { SlurmExecutor } from './slurm/slurm-executor.ts';

interface Places {
  /** In the state directory. */
  localRuns: string;
  storageRoot: string;
  logFile: string;
}

/** One executor for each engine that is in use. */
export class Executors {
  readonly #places: Places;
  readonly #open = new Map<string, Executor>();

  constructor(places: Places) {
    this.#places = places;
  }

  at(address: EngineAddress): Executor {
    const key = JSON.stringify(address);
    const executor = this.#open.get(key) ?? this.#create(address);
    this.#open.set(key, executor);
    return executor;
  }

  docker(settings: DockerSettings): DockerExecutor {
    return this.at({ executor: 'docker', ...settings }) as DockerExecutor;
  }

  /** Holds a folder for each run, with its credential, spools, split and exit record. No job sees it. */
  privateRoot(executor: EngineAddress['executor']): string {
    return executor === 'local' ? this.#places.localRuns : join(this.#places.storageRoot, 'runners');
  }

  #create(address: EngineAddress): Executor {
    switch (address.executor) {
      case 'local':
        return new LocalExecutor(this.#places.localRuns, this.#places.logFile);
      case 'slurm':
        return new SlurmExecutor(address, this.privateRoot('slurm'));
      case 'docker':
        return new DockerExecutor(address);
      case 'kubernetes':
        return new KubernetesExecutor(address);
    }
  }
}
