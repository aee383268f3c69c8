import { execFile, execFileSync } from 'node:child_process';
import { chmodSync, existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { removeTree } from '../../src/files/trees.ts';
import { shellQuote } from '../../src/text/shell.ts';
import { findBuilder, rootFileSystemOf } from '../../src/workspaces/images/index.ts';
import { Daemons } from '../support/daemons/daemons.ts';
import { addBusyBox } from '../support/executors/images.ts';
import { type Files, folderOf, makeTempDir, writeFiles } from '../support/files.ts';
import { lacks } from '../support/machine/needs.ts';
import { PrivateNetwork } from '../support/machine/network.ts';
import { Registry } from '../support/workspaces/registry.ts';

const SYSTEM_PATH = '/usr/sbin:/usr/bin:/sbin:/bin';

describe
  .skipIf(await lacks('root', 'docker', 'podman', 'buildah', 'network namespaces'))
  .each(['docker', 'podman', 'buildah'] as const)('images, with %s', (program) => {
  const dir = makeTempDir();
  let [network, registry, daemons]: [PrivateNetwork?, Registry?, Daemons?] = [];
  let publish: (repository: string, config?: object) => { name: string; id: string };
  const builder = (...args: string[]) => execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe' }).trim();
  const newCache = () => {
    const notices: string[] = [];
    return { dir: folderOf(), notices, onNotice: (line: string) => void notices.push(line) };
  };
  const contextOf = (dockerfile: string, files: Files = {}) => ({
    context: folderOf({ Dockerfile: dockerfile, ...files }),
    label: 'the-task',
  });

  beforeAll(async () => {
    const [inside, served] = [await PrivateNetwork.open(), await Registry.open()];
    [network, registry] = [inside, served];
    await inside.admit(served.port);
    addBusyBox(join(dir, 'root'));
    const layer = execFileSync('tar', ['-C', join(dir, 'root'), '-c', '.'], { maxBuffer: 2 ** 26 });
    publish = (repository, config = {}) => served.publish(repository, layer, { Env: ['PATH=/bin'], ...config });

    // Each wrapper runs the real program in the private network. Docker's is always there, but with no daemon.
    const wrapperOf = (name: string) =>
      `#!/bin/sh\nexport PATH=${SYSTEM_PATH}\nexec ${inside
        .enter(['unshare', '--mount', `/usr/bin/${name}`])
        .map(shellQuote)
        .join(' ')} "$@"\n`;
    writeFiles(dir, {
      'bin/docker': wrapperOf('docker'),
      [`bin/${program}`]: wrapperOf(program),
      'registries.conf': `[[registry]]\nlocation = "127.0.0.1:${served.port}"\ninsecure = true\n`,
      'storage.conf': `[storage]\ndriver = "vfs"\nrunroot = "${dir}/run"\ngraphroot = "${dir}/store"\n`,
    });
    const registries = { CONTAINERS_REGISTRIES_CONF: join(dir, 'registries.conf') };
    if (program !== 'buildah') daemons = new Daemons(inside, program, registries);
    const socket = `unix://${daemons?.dir}/docker.sock`;
    const own = {
      docker: { DOCKER_HOST: socket },
      podman: { CONTAINER_HOST: socket },
      buildah: { CONTAINERS_STORAGE_CONF: join(dir, 'storage.conf'), BUILDAH_ISOLATION: 'chroot' },
    };
    const variables = { HOME: dir, DOCKER_HOST: 'unix:///no/docker.sock', ...registries, ...own[program] };
    for (const [name, value] of Object.entries({ ...variables, PATH: join(dir, 'bin') })) vi.stubEnv(name, value);
    await daemons?.until(findBuilder);
  });

  afterAll(async () => {
    vi.unstubAllEnvs();
    await daemons?.close();
    registry?.close();
    network?.close();
    await removeTree(dir);
  });

  test('it is the first builder that works', async () => {
    expect((await findBuilder())?.program).toBe(program);
  });

  test('an image is pulled once, with its id, its ENV and its WORKDIR', async () => {
    const { name, id } = publish('pulled', { Env: ['PATH=/bin', 'FLAGS=-a=b c'], WorkingDir: '/app' });
    const cache = newCache();
    const image = await rootFileSystemOf({ name }, cache);
    expect(image).toMatchObject({ digest: id, env: { PATH: '/bin', FLAGS: '-a=b c' }, workdir: '/app' });
    expect(readlinkSync(join(image.folder, 'bin/sh'))).toBe('busybox');
    expect(await rootFileSystemOf({ name }, cache)).toEqual(image);
    expect(cache.notices).toEqual([`Pulling the image ${name} with ${program}`, `Unpacking the image ${name}`]);
  });

  test('a Dockerfile is built with its stages, and leaves nothing in the builder', async () => {
    const { name } = publish('base');
    const source = contextOf(
      `ARG BASE=${name}
        FROM $BASE AS maker
        COPY make.sh /
        RUN /make.sh
        FROM $BASE
        COPY --from=maker /made /data/made
        RUN cd /data && echo x > su && chmod 4751 su && ln su twin && touch -d @1000000000 su
        VOLUME /data
        ENV GREETING="hello there"
        WORKDIR /app`,
      { 'make.sh': '#!/bin/sh\necho made > /made' },
    );
    await rootFileSystemOf({ name }, newCache());
    const before = builder('images', '--quiet');
    const { folder, env, workdir } = await rootFileSystemOf(source, newCache());
    expect([env.GREETING, workdir]).toEqual(['hello there', '/app']);
    expect(readFileSync(join(folder, 'data/made'), 'utf8')).toBe('made\n');
    expect(existsSync(join(folder, 'make.sh'))).toBe(false);
    expect(lstatSync(join(folder, 'data/twin'))).toMatchObject({ mode: 0o100751, nlink: 2, mtimeMs: 1e12 });
    expect(lstatSync(join(folder, 'tmp')).mode).toBe(0o41777);
    expect(builder(...(program === 'buildah' ? ['containers'] : ['ps', '--all']), '--quiet')).toBe('');
    // Docker's old builder keeps the earlier stages as its cache.
    if (program !== 'docker') expect(builder('images', '--quiet')).toBe(before);
    expect(builder('images')).not.toContain('trainplane-build');
  });

  test('a build is repeated only when its context or its base changes', async () => {
    const { name } = publish('moving');
    const cache = newCache();
    const copyOf = (note: string) => contextOf(`FROM ${name}\nCOPY note /`, { note });
    const builds = async (source: ReturnType<typeof contextOf>) => {
      await Promise.all([rootFileSystemOf(source, cache), rootFileSystemOf(source, cache)]);
      return cache.notices.filter((line) => line.startsWith('Building')).length;
    };
    expect([await builds(copyOf('a')), await builds(copyOf('a')), await builds(copyOf('b'))]).toEqual([1, 1, 2]);
    const executable = copyOf('a');
    chmodSync(join(executable.context, 'note'), 0o755);
    expect(await builds(executable)).toBe(3);
    publish('moving', { User: 'root' });
    await promisify(execFile)(program, ['pull', ...(program === 'buildah' ? ['--policy=always'] : []), name]);
    expect(await builds(copyOf('a'))).toBe(4);
  });

  test('a failed pull or build shows the end of its output, and caches nothing', async () => {
    const { name } = publish('base');
    const cache = newCache();
    await expect(rootFileSystemOf({ name: name.replace('base', 'absent') }, cache)).rejects.toThrow(
      /absent:1 cannot be pulled\. Check its name.*manifest unknown/s,
    );
    const failure = await rootFileSystemOf(contextOf(`FROM ${name}\nRUN seq 100000 && false`), cache).catch(String);
    expect(failure).toMatch(/the-task cannot be built\. Fix its Dockerfile.*\b99999\n/s);
    expect(String(failure).length).toBeLessThan(5000);
    expect(readdirSync(cache.dir)).toEqual([]);
  });

  // Podman's service goes on with a build whose client has left. Without a service, Podman builds as Buildah does.
  test.skipIf(program === 'podman')('a build that runs out of time is ended', async () => {
    const source = { ...contextOf(`FROM ${publish('base').name}\nRUN sleep 61.25`), timeoutS: 5 };
    await expect(rootFileSystemOf(source, newCache())).rejects.toThrow('was not built within 5 s');
    const processes = () => execFileSync('/bin/ps', ['-eo', 'args'], { encoding: 'utf8' }).split('\n');
    await expect.poll(processes, { timeout: 15_000 }).not.toContain('sleep 61.25');
  });
});

test('with no builder, an image says what to install', async () => {
  vi.stubEnv('PATH', folderOf());
  const image = rootFileSystemOf({ name: 'python:3.12-slim' }, { dir: folderOf(), onNotice: () => {} });
  await expect(image.finally(vi.unstubAllEnvs)).rejects.toThrow('needs Docker, Podman or Buildah');
});
