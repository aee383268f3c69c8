import { existsSync, mkdirSync } from 'node:fs';
import { lstat, mkdir, readdir, readlink, rename, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Confinement } from '../../contract/isolation.ts';
import { buildOnceFor } from '../../files/cache-use.ts';
import { digestOf, digestOfFile, digestOfFiles, hexOf } from '../../files/digest.ts';
import { installerVariables } from '../../isolation/installer-variables.ts';
import { hostPaths } from '../../sandbox/launch.ts';
import { rootFileSystemOf } from '../images/index.ts';
import type { RootFileSystem } from '../images/root-file-system.ts';
import type { ImagePlan, ImageSource, PreparedImage, Provider, ProviderSite } from '../provider.ts';
import { DEFAULT_VARIABLES, runSetup, SETUP_LIMITS, workdirOf } from '../setup.ts';
import { OverlayContainer, type Yard } from './container.ts';
import type { Stack } from './launch.ts';
import { buildFiles, buildFittings, buildHostImage } from './layers.ts';
import { removeOwnFiles } from './own-files.ts';
import { makeRunFolder } from './run-folders.ts';
import { seccompFilter } from './seccomp.ts';
import { Watcher } from './watcher.ts';

/** "host" has no content of its own to take a digest of. These say which system it is, and which packages it has. */
const HOST_FACTS = ['etc/os-release', 'var/lib/dpkg/status', 'var/lib/rpm/rpmdb.sqlite'];

type Base = RootFileSystem & { hostPaths?: string[] };

/** Makes workspaces on this machine, as overlays under bubblewrap. */
export class BubblewrapProvider implements Provider {
  readonly gradersAtOnce = 2 * availableParallelism();
  readonly #site: ProviderSite;
  readonly #dir: string;
  readonly #yard: Yard;
  readonly #bases = new Map<string, Promise<Base>>();

  static async start(site: ProviderSite, confinement: Confinement): Promise<BubblewrapProvider> {
    const dir = await makeRunFolder(site.scratchDir, site.tag);
    await mkdir(join(dir, 'fittings'));
    await buildFittings(join(dir, 'fittings'), confinement.user);
    await writeFile(join(dir, 'seccomp'), seccompFilter());
    return new BubblewrapProvider(site, confinement, dir);
  }

  private constructor(site: ProviderSite, confinement: Confinement, dir: string) {
    let made = 0;
    this.#site = site;
    this.#dir = dir;
    const newDir = () => {
      const path = join(dir, String(++made));
      // This fails once the provider is closed, so nothing is made after that.
      mkdirSync(path);
      return path;
    };
    this.#yard = { confinement, filterFile: join(dir, 'seccomp'), watcher: new Watcher(dir), open: new Set(), newDir };
  }

  async prepare({ source = { name: this.#site.defaultImage }, ...plan }: ImagePlan): Promise<PreparedImage> {
    const base = await this.#baseOf(source);
    const workdir = workdirOf(plan, base);
    const files = this.#yard.newDir();
    await buildFiles(files, workdir, plan.files, this.#yard.confinement.user);
    const stack: Stack = {
      layers: [files, join(this.#dir, 'fittings'), base.folder],
      hostPaths: base.hostPaths ?? [],
      env: { ...DEFAULT_VARIABLES, ...base.env },
    };
    if (plan.setup) {
      const key = [base.digest, await contentOf(files), workdir, plan.setup, this.#yard.confinement.user?.uid];
      stack.layers.unshift(await this.#setupLayer(key, stack, workdir, plan.setup));
    }
    return {
      record: { name: 'name' in source ? source.name : source.label, digest: base.digest },
      workdir,
      env: stack.env,
      create: async (options) => new OverlayContainer(this.#yard, stack, options),
    };
  }

  async close(): Promise<void> {
    while (this.#yard.open.size > 0) await Promise.all([...this.#yard.open].map((container) => container.close()));
    await removeOwnFiles(this.#dir);
  }

  #baseOf(source: ImageSource): Promise<Base> {
    const { cacheDir: dir, usedBy, onNotice } = this.#site;
    const key = JSON.stringify(source);
    const base =
      this.#bases.get(key) ??
      ('name' in source && source.name === 'host'
        ? this.#host()
        : rootFileSystemOf(source, { dir, usedBy, owner: this.#yard.confinement.user, onNotice }));
    this.#bases.set(key, base);
    return base;
  }

  async #host(): Promise<Base> {
    const folder = this.#yard.newDir();
    const paths = [...hostPaths(), '/etc/ssl/certs', '/etc/os-release'].filter((path) => existsSync(path));
    const facts = HOST_FACTS.filter((path) => existsSync(`/${path}`));
    const mounted = await buildHostImage(folder, paths, this.#yard.confinement.user);
    return { folder, digest: await digestOfFiles('/', facts), env: {}, hostPaths: mounted };
  }

  async #setupLayer(key: unknown[], stack: Stack, workdir: string, command: string): Promise<string> {
    const name = join(this.#site.cacheDir, `setup-${hexOf(digestOf(JSON.stringify(key)))}`);
    const built = await buildOnceFor(this.#site.usedBy, name, async (draft) => {
      this.#site.onNotice('workspace: running setup');
      const options = { limits: SETUP_LIMITS, hasNetwork: false, isOnHostNetwork: true };
      const container = new OverlayContainer(this.#yard, stack, options, join(draft, 'container'));
      try {
        await runSetup(container, workdir, command, installerVariables(process.env));
        await container.stop();
        await rename(join(draft, 'container/upper'), join(draft, 'layer'));
      } finally {
        await container.close();
      }
    });
    return join(built, 'layer');
  }
}

async function contentOf(dir: string): Promise<string[]> {
  const describe = async (path: string) => {
    const info = await lstat(join(dir, path));
    const content = info.isFile()
      ? await digestOfFile(join(dir, path))
      : info.isSymbolicLink() && (await readlink(join(dir, path)));
    return `${path} ${info.mode} ${content}`;
  };
  const lines: string[] = [];
  for (const path of (await readdir(dir, { recursive: true })).sort()) lines.push(await describe(path));
  return lines;
}
