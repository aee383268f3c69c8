import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ImageFacts } from './cache.ts';
import { runBuilder } from './command.ts';

const QUERY_TIMEOUT_S = 60;
export const TRANSFER_TIMEOUT_S = 3600;

export interface Builder {
  program: string;
  buildFlags: string[];
  /** Undefined if the builder's store has no such image. */
  inspect(image: string): Promise<ImageFacts | undefined>;
  /** Writes the image's files as a tar in the folder `scratch`, and gives its path. */
  export(image: string, scratch: string): Promise<string>;
}

/** The bases are pulled beforehand. The OCI format would ignore `SHELL`, and kept layers would fill the disk. */
const BUILDAH_FLAGS = ['--force-rm', '--pull-never', '--format=docker', '--layers=false'];

const BUILDERS: Builder[] = [
  likeDocker('docker', ['--force-rm']),
  likeDocker('podman', BUILDAH_FLAGS),
  {
    program: 'buildah',
    buildFlags: BUILDAH_FLAGS,
    async inspect(image) {
      const found = await query('buildah', ['inspect', '--type=image', image]);
      if (!found) return undefined;
      const { FromImageID, OCIv1 } = JSON.parse(found);
      return factsOf(FromImageID, OCIv1.config);
    },
    // Buildah has no "export", and only root can use its "mount" directly.
    async export(image, scratch) {
      const file = join(scratch, 'image.tar');
      await writeFile(join(scratch, 'Dockerfile'), `FROM ${image}\n`);
      const output = `--output=type=tar,dest=${file}`;
      await runBuilder('buildah', ['build', ...BUILDAH_FLAGS, output, scratch], TRANSFER_TIMEOUT_S);
      return file;
    },
  },
];

/** The first of Docker, Podman and Buildah that is installed and can reach its store of images. */
export async function findBuilder(): Promise<Builder | undefined> {
  for (const builder of BUILDERS) {
    if ((await query(builder.program, ['images', '--quiet'])) !== undefined) return builder;
  }
  return undefined;
}

export function query(program: string, args: string[]): Promise<string | undefined> {
  return runBuilder(program, args, QUERY_TIMEOUT_S).catch(() => undefined);
}

function likeDocker(program: string, buildFlags: string[]): Builder {
  return {
    program,
    buildFlags,
    async inspect(image) {
      const found = await query(program, ['image', 'inspect', image]);
      if (!found) return undefined;
      const [{ Id, Config }] = JSON.parse(found);
      return factsOf(Id, Config);
    },
    // Only a container can be exported, so this creates one and never starts it.
    async export(image, scratch) {
      const file = join(scratch, 'image.tar');
      const create = ['create', '--network=none', '--entrypoint=none', image];
      const container = await runBuilder(program, create, TRANSFER_TIMEOUT_S);
      try {
        await runBuilder(program, ['export', `--output=${file}`, container], TRANSFER_TIMEOUT_S);
      } finally {
        await query(program, ['rm', '--volumes', container]);
      }
      return file;
    },
  };
}

function factsOf(id: string, config?: { Env?: string[] | null; WorkingDir?: string } | null): ImageFacts {
  const pairs = (config?.Env ?? []).map((pair) => pair.split(/=(.*)/s, 2));
  return {
    digest: id.startsWith('sha256:') ? id : `sha256:${id}`,
    env: Object.fromEntries(pairs.filter((pair) => pair.length === 2)),
    workdir: config?.WorkingDir || undefined,
  };
}
