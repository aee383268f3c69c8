import { homedir } from 'node:os';
import type { Runtime } from '../../contract/runtime.ts';
import type { SandboxChoice } from '../../contract/sandbox.ts';
import { INSTALL_ROOT } from '../../installation/installation.ts';
import { type Probe, probeConfinement } from '../../isolation/probe.ts';
import { detectRuntimeOrNode } from '../../isolation/runtime.ts';
import { probeSandbox } from '../../sandbox/index.ts';
import { providerOf } from '../../sandbox/provider.ts';
import type { Settings } from '../settings/schema.ts';

/** What the server's own machine offers jobs. */
export class Machine {
  /** What no job may see, even inside a mount. */
  readonly hidden: string[];
  readonly #sandboxCache: string;
  readonly #workingSandboxes = new Set<string>();
  #passed: { key: string; probe: Promise<Probe> } | undefined;
  #runtime: Runtime | undefined;

  /** `secretFolders` are those that no job may see. */
  constructor(secretFolders: string[], sandboxCache: string) {
    this.#sandboxCache = sandboxCache;
    this.hidden = [...secretFolders, INSTALL_ROOT, homedir()];
  }

  /** Only a pass is remembered, so installing bubblewrap needs no restart. */
  async confinement({ bwrap, job_uid: uid, job_gid: gid }: Settings): Promise<Probe> {
    const key = JSON.stringify([bwrap, uid, gid]);
    if (this.#passed?.key !== key) {
      this.#passed = { key, probe: probeConfinement({ bwrap, user: { uid, gid }, hidden: this.hidden }) };
    }
    const { probe } = this.#passed;
    const result = await probe.catch(
      (error): Probe => ({ problem: `bubblewrap could not be tried (${error.message})` }),
    );
    if (!result.confinement) this.#passed = undefined;
    return result;
  }

  /** Why this sandbox cannot be used, if it cannot. An external one may go away, so it is asked each time. */
  async sandboxProblem(choice: SandboxChoice, settings: Settings): Promise<string | undefined> {
    const probe = await this.confinement(settings);
    if (choice.kind === 'bubblewrap' && !probe.confinement) return `The sandbox does not work: ${probe.problem}.`;
    const provider = providerOf(choice, probe.confinement, this.#sandboxCache);
    if (this.#workingSandboxes.has(JSON.stringify(provider))) return undefined;
    const problem = await probeSandbox(provider);
    if (!problem && provider.kind === 'bubblewrap') this.#workingSandboxes.add(JSON.stringify(provider));
    return problem;
  }

  /**
   * The server's own Python and Node, for submitters who are somewhere else. A runtime is remembered only if it has
   * Python, so installing or repairing that needs no restart.
   */
  async runtime({ needsPython }: { needsPython: boolean }): Promise<Runtime> {
    if (this.#runtime?.python) return this.#runtime;
    this.#runtime = await detectRuntimeOrNode([homedir()], (failure) => {
      // Without a Python that is only slow, the job's command would silently run with some other one.
      if (needsPython || failure.isSlow) throw failure;
    });
    return this.#runtime;
  }
}
