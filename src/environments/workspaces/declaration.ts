import * as z from 'zod';
import { imageName } from '../../contract/executor.ts';
import { GIB } from '../../contract/limits.ts';
import { pathInFolder } from '../../contract/manifest.ts';
import type { WorkspaceDeclaration, WorkspaceLimits, WorkspaceNetwork } from '../../contract/workspace.ts';
import { duration, size } from '../../formats/setting-values.ts';
import type { Needs } from '../traits.ts';

export const DEFAULT_LIMITS: WorkspaceLimits = {
  memory_bytes: 2 * GIB,
  disk_bytes: 4 * GIB,
  processes: 512,
  command_s: 120,
  output_bytes: 16_000,
};

export const IMAGE_RULE =
  'write "host", an OCI image, the absolute path of a folder or a tar, or a Dockerfile in a folder of its own, as in image/Dockerfile.';

export const isDockerfile = (image: string) => /^[^/].*\/Dockerfile$/.test(image);

export function isImage(text: string): boolean {
  if (isDockerfile(text)) return pathInFolder.safeParse(text).data?.includes('/') ?? false;
  return text.startsWith('/') || (!text.endsWith('Dockerfile') && imageName.safeParse(text).success);
}

const patterns = z.array(z.string().regex(/\S/, 'write a pattern, as in .gitignore.'));

/** The manifest's `workspace`. Drivers that take the key share this one schema. */
export const workspaceSchema = z
  .strictObject(
    {
      image: z.string().refine(isImage, IMAGE_RULE),
      files: pathInFolder,
      test_files: pathInFolder,
      setup: z.string().regex(/\S/, 'this is empty. Write a command, or remove the key.'),
      network: z.union([z.boolean(), z.literal('grading')], 'write false, true, or grading for the tests alone.'),
      limits: z
        .strictObject({
          memory: size.pipe(z.number().min(32 * 2 ** 20, 'write at least 32M.')),
          disk: size.pipe(z.number().min(2 ** 20, 'write at least 1M.')),
          processes: z.int().min(16),
          command: duration.pipe(z.number().positive().max(86_400)),
          output: z.int().min(200).max(1_000_000),
        })
        .partial(),
      protect: patterns,
      keep: patterns,
    },
    { error: ({ input }) => (input === null || input === true ? 'write {} to take every default.' : undefined) },
  )
  .partial()
  .optional();

/** `fallback` is what a task itself asks for. */
export function limitsOf(
  { limits = {} }: WorkspaceDeclaration,
  fallback: Partial<WorkspaceLimits> = {},
): WorkspaceLimits {
  return {
    memory_bytes: limits.memory ?? fallback.memory_bytes ?? DEFAULT_LIMITS.memory_bytes,
    disk_bytes: limits.disk ?? fallback.disk_bytes ?? DEFAULT_LIMITS.disk_bytes,
    processes: limits.processes ?? fallback.processes ?? DEFAULT_LIMITS.processes,
    command_s: limits.command ?? fallback.command_s ?? DEFAULT_LIMITS.command_s,
    output_bytes: limits.output ?? fallback.output_bytes ?? DEFAULT_LIMITS.output_bytes,
  };
}

export function networkOf({ network }: WorkspaceDeclaration): WorkspaceNetwork {
  return network === true ? 'always' : network || 'none';
}

export function needsOfWorkspace(declared: WorkspaceDeclaration): Needs {
  return { sandbox: true, workspace: { network: networkOf(declared), hasSetup: declared.setup !== undefined } };
}
