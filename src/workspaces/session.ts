import type { WorkspaceNetwork, WorkspaceRecord } from '../contract/workspace.ts';
import { diffOf } from './diff.ts';
import { WorkspaceOutage } from './errors.ts';
import { changesToGrade } from './grading.ts';
import type { GradingRules } from './protection.ts';
import type { Change, Container, ContainerOptions, PreparedImage, Snapshot } from './provider.ts';
import { Workspace } from './workspace.ts';

const MOST_UNDONE_NAMED = 50;

export interface SessionOptions extends GradingRules {
  limits: ContainerOptions['limits'];
  network: WorkspaceNetwork;
  /** Added to the image's variables. */
  env?: Record<string, string>;
}

/** A workspace's whole life: the policy works in one container, and each grading gets another. */
export class Session {
  readonly #image: PreparedImage;
  readonly #options: SessionOptions;
  readonly #containers = new Set<Promise<Container>>();
  #own: Promise<{ container: Container; workspace: Workspace }> | undefined;
  #finished: Promise<{ record: WorkspaceRecord; snapshot?: Snapshot; kept: Change[] }> | undefined;
  #isClosed = false;

  constructor(image: PreparedImage, options: SessionOptions) {
    this.#image = image;
    this.#options = options;
  }

  /** The policy's own. It is made at the first call, so an episode that never uses it costs none. */
  async current(): Promise<Workspace> {
    if (this.#finished) throw new WorkspaceOutage('the episode has had its last turn');
    const { limits, network } = this.#options;
    this.#own ??= this.#hold(() => this.#image.create({ limits, hasNetwork: network === 'always' })).then(
      (container) => ({ container, workspace: this.#workspaceOn(container) }),
    );
    return (await this.#own).workspace;
  }

  /** Ends the policy's processes, and gives what it did. */
  async finish(): Promise<WorkspaceRecord> {
    return (await this.#finish()).record;
  }

  /** Gives `use` a new container with the policy's work in it, or with none of it if `untouched`. */
  async grade<Result>(
    use: (workspace: Workspace, changes: Change[]) => Promise<Result>,
    { untouched = false } = {},
  ): Promise<Result> {
    const { snapshot, kept } = await this.#finish();
    const options = { limits: this.#options.limits, hasNetwork: this.#options.network !== 'none' };
    const held = this.#hold(() =>
      snapshot && !untouched ? snapshot.restore(kept, options) : this.#image.create(options),
    );
    const container = await held;
    try {
      return await use(this.#workspaceOn(container), untouched ? [] : kept);
    } finally {
      void container.close().then(() => this.#containers.delete(held));
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled([...this.#containers].map(async (container) => (await container).close()));
  }

  #finish() {
    this.#finished ??= (async () => {
      const image = this.#image.record;
      const snapshot = await (await this.#own)?.container.snapshot();
      if (!snapshot) return { record: { image, diff: '' }, kept: [] };
      const { kept, undone } = await changesToGrade(snapshot, this.#image, this.#options);
      if (snapshot.isCut) undone.unshift('(further changes, which are too many to grade)');
      if (snapshot.loss) undone.unshift(`(${snapshot.loss})`);
      const named = undone.length > 0 ? undone.slice(0, MOST_UNDONE_NAMED) : undefined;
      return { record: { image, diff: await diffOf(snapshot, this.#image.workdir), undone: named }, snapshot, kept };
    })();
    return this.#finished;
  }

  #hold(make: () => Promise<Container>): Promise<Container> {
    if (this.#isClosed) throw new WorkspaceOutage('the workspace has been closed');
    const container = make();
    this.#containers.add(container);
    return container;
  }

  #workspaceOn(container: Container): Workspace {
    return new Workspace(container, this.#image.workdir, this.#options.env);
  }
}
