import { chmodSync, lchownSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../contract/errors.ts';
import { identify, isAlive, signalProcess } from '../../isolation/process-table.ts';
import { WorkspaceOutage } from '../errors.ts';
import type { Agent, Container, ContainerOptions, Ending, Snapshot } from '../provider.ts';
import { Changes } from './changes.ts';
import { type Launch, launchContainer, launchViewer, type Machine, type Stack, type Started } from './launch.ts';
import { connect } from './network.ts';
import { removeOwnFiles } from './own-files.ts';
import { machinesOomKills } from './processes.ts';
import { type Disk, forgive, type Watched, type Watcher } from './watcher.ts';

const KILLED = 128 + 9;

/** What the containers of one provider share. */
export interface Yard extends Machine {
  watcher: Watcher;
  open: Set<Container>;
  newDir(): string;
}

export interface Options extends ContainerOptions, Pick<Launch, 'isOnHostNetwork'> {}

/** An overlay in a folder, and the processes that run on it for now. */
export class OverlayContainer implements Container {
  readonly #yard: Yard;
  readonly #stack: Stack;
  readonly #options: Options;
  readonly #dir: string;
  readonly #disk: Disk;
  readonly #running = new Set<Pick<Agent, 'kill' | 'ended'>>();
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #restored: Container[] = [];
  #starts = 0;
  #isDiskFull = false;
  #isFrozen = false;
  #closed: Promise<void> | undefined;

  constructor(yard: Yard, stack: Stack, options: Options, dir = yard.newDir()) {
    this.#yard = yard;
    this.#stack = stack;
    this.#options = options;
    this.#dir = dir;
    const allowedBytes = options.limits.disk_bytes;
    this.#disk = { dir: join(dir, 'upper'), measuredBytes: 0, allowedBytes, unmeasuredBytes: 0, strikes: 0 };
    for (const name of ['.', 'upper']) this.#makeFolder(name);
    yard.open.add(this);
  }

  start(): Promise<Agent | undefined> {
    return this.#work(async () => {
      if (this.#isFrozen) throw new Error('it is being graded');
      const { limits, hasNetwork, isOnHostNetwork } = this.#options;
      if (this.#isDiskFull && !(await forgive(this.#disk, limits.disk_bytes))) return undefined;
      // A volatile overlay leaves its work folder unusable.
      const work = `work-${++this.#starts}`;
      this.#makeFolder(work);
      const started = await launchContainer(this.#yard, this.#stack, {
        dir: this.#dir,
        work,
        limits,
        isOnHostNetwork,
      }).catch((error) => (this.#starts === 1 ? Promise.reject(error) : this.#requireImageStarts()));
      return started && this.#supervise(started, hasNetwork);
    });
  }

  snapshot(): Promise<Snapshot> {
    return this.#work(async () => {
      this.#isFrozen = true;
      const failure = (await this.stop()).find(({ cause }) => cause === 'outage');
      if (failure?.cause === 'outage') throw new Error(failure.problem);
      // The policy may have closed the root folder to its owner.
      chmodSync(this.#disk.dir, 0o755);
      for (const name of ['before', 'after']) this.#makeFolder(name);
      const viewer = await launchViewer(this.#stack.layers, this.#dir);
      this.#track(viewer);
      const view = `/proc/${viewer.pid}/cwd`;
      const changes = new Changes({ upper: this.#disk.dir, before: `${view}/before`, after: `${view}/after` });
      await changes.find();
      let layer: Promise<string> | undefined;
      return {
        changes: changes.list,
        isCut: changes.isCut,
        read: (side, path, maxBytes) => this.#work(() => changes.read(side, path, maxBytes)),
        restore: (kept, options) =>
          this.#work(async () => {
            const dir = join(this.#dir, 'kept');
            layer ??= changes.buildLayer(kept, this.#makeFolder('kept'), this.#yard.confinement.user).then(() => dir);
            const stack = { ...this.#stack, layers: [await layer, ...this.#stack.layers] };
            const container = new OverlayContainer(this.#yard, stack, options);
            this.#restored.push(container);
            return container;
          }),
      };
    });
  }

  /** Ends its processes, and keeps its files. */
  stop(): Promise<Ending[]> {
    for (const tree of this.#running) tree.kill();
    return Promise.all([...this.#running].map(({ ended }) => ended));
  }

  close(): Promise<void> {
    this.#closed ??= (async () => {
      await Promise.allSettled(this.#underWay);
      await Promise.all([this.stop(), ...this.#restored.map((container) => container.close())]);
      await removeOwnFiles(this.#dir);
      this.#yard.open.delete(this);
    })();
    return this.#closed;
  }

  async #supervise(started: Started, hasNetwork: boolean): Promise<Agent> {
    const { watcher } = this.#yard;
    const { end, kill, ended } = this.#track(started);
    const watched: Watched = { pid: started.pid, limits: this.#options.limits, disk: this.#disk, isBusy: true, end };
    watcher.add(watched);
    void ended.then(({ cause }) => {
      watcher.remove(watched);
      this.#isDiskFull = cause === 'disk';
    });
    if (hasNetwork) {
      const link = await connect(started.pid);
      void link.lost.then(() => end({ cause: 'outage', problem: "the workspace's network went away" }));
      void ended.then(link.close);
    }
    const { stdin, stdout, stderr } = started.child;
    const setBusy = (isBusy: boolean) => {
      watched.isBusy = isBusy;
      watcher.wake(watched);
    };
    const killsBefore = machinesOomKills();
    return { stdin, stdout, stderr, ended, kill, setBusy, hasMachineRunOut: () => machinesOomKills() > killsBefore };
  }

  #track({ child, pid, exited }: Started) {
    const first = identify(pid);
    let decided: Ending | undefined;
    // When the first process of a pid namespace dies, the kernel kills the others before it lets that one go.
    const end = (ending: Ending) => {
      if (isAlive(first)) decided ??= ending;
      signalProcess(first, 'SIGKILL');
    };
    const ended = exited.then(async ({ code, signal }): Promise<Ending> => {
      for (; isAlive(first); await sleep(5)) signalProcess(first, 'SIGKILL');
      for (const stream of child.stdio) stream?.destroy();
      // Nothing inside can have the first process killed. But after a restart, its bash may be the policy's own.
      const isFromOutside = signal !== null || (code === KILLED && this.#starts === 1);
      const ending: Ending =
        decided ??
        (isFromOutside ? { cause: 'outage', problem: 'the workspace was killed from outside' } : { cause: 'exit' });
      if (ending.cause !== 'outage') this.#running.delete(tree);
      return ending;
    });
    const tree = { end, ended, kill: () => end({ cause: 'exit' }) };
    this.#running.add(tree);
    return tree;
  }

  /** A container that started once and no longer does is the policy's doing only if a new one does start. */
  async #requireImageStarts(): Promise<undefined> {
    const control = new OverlayContainer(this.#yard, this.#stack, { ...this.#options, hasNetwork: false });
    await control.start().finally(() => control.close());
    return undefined;
  }

  #work<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#closed) return Promise.reject(new WorkspaceOutage('the workspace has been closed'));
    const result = work().catch((error) => Promise.reject(new WorkspaceOutage(messageOf(error), { cause: error })));
    this.#underWay.add(result);
    return result.finally(() => this.#underWay.delete(result));
  }

  #makeFolder(name: string): string {
    const path = join(this.#dir, name);
    const { user } = this.#yard.confinement;
    mkdirSync(path, { recursive: true });
    chmodSync(path, 0o755);
    if (user) lchownSync(path, user.uid, user.gid);
    return path;
  }
}
