import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unpackSystem } from '../../archives/system.ts';
import { messageOf, TrainplaneError } from '../../contract/errors.ts';
import { hexOf } from '../../files/digest.ts';
import { resolveLinks } from '../../files/paths.ts';
import type { ImageSource } from '../provider.ts';
import { basesOf, SCRATCH } from './bases.ts';
import { type Builder, findBuilder, query, TRANSFER_TIMEOUT_S } from './builders.ts';
import { cachedImage, type ImageFacts } from './cache.ts';
import { type CommandFailure, runBuilder } from './command.ts';
import { isImageName, qualified } from './names.ts';
import type { ImageCache, RootFileSystem } from './root-file-system.ts';
import { digestOfTree, listTree } from './tree.ts';

const BUILD_TIMEOUT_S = 1800;

export async function fromRegistry(name: string, cache: ImageCache): Promise<RootFileSystem> {
  if (!isImageName(name)) {
    const advice = 'Give a name such as python:3.12-slim, or the absolute path of a folder or a tar.';
    throw new TrainplaneError('invalid_input', `${JSON.stringify(name)} is not the name of an image. ${advice}`);
  }
  const builder = await requireBuilder(name);
  const facts = await pulled(builder, name, cache);
  return cachedImage(cache, {
    label: name,
    key: facts.digest,
    fill: async (folder, scratch) => {
      cache.onNotice(`Unpacking the image ${name}`);
      await unpackSystem(await exported(builder, hexOf(facts.digest), name, scratch), folder);
      return facts;
    },
  });
}

export async function fromDockerfile(
  { context, label, timeoutS = BUILD_TIMEOUT_S }: Extract<ImageSource, { context: string }>,
  cache: ImageCache,
): Promise<RootFileSystem> {
  const root = resolveLinks(context);
  const dockerfile = join(root, 'Dockerfile');
  const text = await readFile(dockerfile, 'utf8').catch((error) => {
    throw new TrainplaneError('invalid_input', `The Dockerfile of ${label} cannot be read (${messageOf(error)}).`);
  });
  const bases = basesOf(text, `The Dockerfile of ${label}`).filter((base) => base !== SCRATCH);
  const builder = await requireBuilder(label);
  const ids: string[] = [];
  for (const base of bases) ids.push((await pulled(builder, base, cache)).digest);
  return cachedImage(cache, {
    label,
    key: [await digestOfTree(root, await listTree(root)), ids],
    fill: async (folder, scratch) => {
      const { program, buildFlags } = builder;
      const tag = `localhost/trainplane-build:${randomUUID()}`;
      cache.onNotice(`Building the image ${label} with ${program}`);
      try {
        await runBuilder(
          program,
          ['build', ...buildFlags, `--tag=${tag}`, `--file=${dockerfile}`, root],
          timeoutS,
        ).catch((failure: CommandFailure) => {
          throw failure.timedOut
            ? failed(`The image ${label} was not built within ${timeoutS} s`, 'Allow its build more time', failure)
            : failed(
                `The image ${label} cannot be built`,
                `Fix its Dockerfile, and try it with "${program} build"`,
                failure,
              );
        });
        const facts = await builder.inspect(tag);
        if (!facts) throw notInStore(program, label);
        await unpackSystem(await exported(builder, tag, label, scratch), folder);
        return facts;
      } finally {
        // The cache has the files now, and the builder's copy would only double the space that they take.
        await query(program, ['rmi', tag]);
      }
    },
  });
}

async function requireBuilder(label: string): Promise<Builder> {
  const builder = await findBuilder();
  if (builder) return builder;
  throw new TrainplaneError(
    'sandbox_unavailable',
    `The image ${label} needs Docker, Podman or Buildah, and none of them works on the job's machine. ` +
      'Install one, and check that "docker images" or the like works for the server\'s user.',
  );
}

/** An image that the builder already has is used as it is, even if its tag has moved on in the registry. */
async function pulled(builder: Builder, name: string, { onNotice }: ImageCache): Promise<ImageFacts> {
  const { program } = builder;
  const present = await builder.inspect(name);
  if (present) return present;
  onNotice(`Pulling the image ${name} with ${program}`);
  await runBuilder(program, ['pull', qualified(name)], TRANSFER_TIMEOUT_S).catch((failure) => {
    const advice = `Check its name. If it needs a login, run "${program} login" as the server's user on the job's machine`;
    throw failed(`The image ${name} cannot be pulled`, advice, failure);
  });
  const facts = await builder.inspect(qualified(name));
  if (!facts) throw notInStore(program, name);
  return facts;
}

function exported(builder: Builder, image: string, label: string, scratch: string): Promise<string> {
  return builder.export(image, scratch).catch((failure) => {
    throw failed(
      `The image ${label} cannot be exported from ${builder.program}`,
      'Check that the disk has room',
      failure,
    );
  });
}

function failed(problem: string, advice: string, failure: Error): TrainplaneError {
  return new TrainplaneError('failed', `${problem}. ${advice}. The output ended with:\n${failure.message}`);
}

function notInStore(program: string, label: string): TrainplaneError {
  const advice = 'If "docker buildx" is set to a remote builder, run "docker buildx use default".';
  return new TrainplaneError('failed', `${program} made the image ${label}, but its store does not have it. ${advice}`);
}
