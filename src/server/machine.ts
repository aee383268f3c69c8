import { homedir } from 'node:os';
import type { Runtime } from '../contract/runtime.ts';
import { INSTALL_ROOT } from '../files/installation.ts';
import { type Probe, probeConfinement } from '../isolation/probe.ts';
import { detectRuntime } from '../isolation/runtime.ts';
import type { Settings } from './settings/schema.ts';

/** What the server's own machine offers jobs. */
export class Machine {
  readonly #hidden: string[];
  #passed: { key: string; probe: Promise<Probe> } | undefined;
  #runtime: Promise<Runtime> | undefined;

  /** `secretFolders` are those that no job may see. */
  constructor(secretFolders: string[]) {
    this.#hidden = [...secretFolders, INSTALL_ROOT, homedir()];
  }

  /** Only a pass is remembered, so installing bubblewrap needs no restart. */
  async confinement({ bwrap, job_uid: uid, job_gid: gid }: Settings): Promise<Probe> {
    const key = JSON.stringify([bwrap, uid, gid]);
    if (this.#passed?.key !== key) {
      this.#passed = { key, probe: probeConfinement({ bwrap, user: { uid, gid }, hidden: this.#hidden }) };
    }
    const { probe } = this.#passed;
    const result = await probe.catch(
      (error): Probe => ({ problem: `bubblewrap could not be tried (${error.message})` }),
    );
    if (!result.confinement) this.#passed = undefined;
    return result;
  }

  /** The server's own Python and Node, for submitters who are somewhere else. */
  runtime(): Promise<Runtime> {
    this.#runtime ??= detectRuntime([homedir()]);
    return this.#runtime;
  }
}
