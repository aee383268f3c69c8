import { join } from 'node:path';
import type { Executor } from '../executor.ts';
import { capabilitiesOf, definitionOf } from './lookup.ts';
import type { EngineAddress } from './settings.ts';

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

  /** Holds a folder for each run, with its credential, spools, split and exit record. No job sees it. */
  privateRoot(executor: string): string {
    const { localRuns, storageRoot } = this.#places;
    return capabilitiesOf({ executor }).runsOnServer ? localRuns : join(storageRoot, 'runners');
  }

  #create({ executor, ...settings }: EngineAddress): Executor {
    const paths = { privateRoot: this.privateRoot(executor), logFile: this.#places.logFile };
    return definitionOf(executor).create(settings, paths);
  }
}
