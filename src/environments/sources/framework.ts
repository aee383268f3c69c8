// A source is an environment that was written for another framework. Each framework has a `Framework` here, which
// reads the manifest, and an adapter in `python/tuneplane/_sources`, which runs the framework's own code.
import * as z from 'zod';
import type { Complain } from '../../contract/manifest.ts';
import type { Split } from '../../contract/operation.ts';
import type { Imported } from '../driver.ts';

export type { Imported };

/** The keys under `source` that every framework takes. */
export const SOURCE_KEYS = {
  requirements: z
    .array(z.string().regex(/^[A-Za-z0-9][^\n]*$/, 'write a requirement, such as "chess>=1.11".'))
    .optional(),
  python: z
    .string('put the version in quotes, as in "3.12".')
    .regex(/^3\.\d+$/, 'write a version of Python, such as "3.12".')
    .optional(),
  network: z.boolean().optional(),
  drop_overlap: z.boolean().optional(),
};

export type SourceDeclaration = z.output<z.ZodObject<typeof SOURCE_KEYS>> & { kind: string };

/** None of these methods runs the source's code. */
export interface Framework<Source extends SourceDeclaration = SourceDeclaration> {
  /** The manifest's `source.kind`, and the driver's name. */
  kind: Source['kind'];
  /** A strict object with a literal `kind`, `SOURCE_KEYS` and the framework's own keys. It has no refinement. */
  schema: z.ZodObject;
  /** The adapter's module, below `tuneplane._sources`. It defines `Adapter`. */
  adapter: string;
  /** What a manifest without `unreadable_reply` gets. By default such a reply is a fault. */
  unreadableReply?: 'worst';
  /** Checks what the schema cannot. */
  check?(source: Source, complain: Complain): void;
  splitsOf(source: Source): Split[];
  /** The folder with the source's own code, relative to the environment. The runs of both splits receive it. */
  folderOf(source: Source): { key: string; path: string } | undefined;
  /** `dir` is the environment's folder. It is called only on the author's machine. */
  packagesOf(source: Source, dir: string): Packages;
  /** What scores it, for reports. */
  scoredBy(source: Source): string;
  /** For `tp env import`. It throws if `nameOrPath` is not an environment of this framework. */
  import(nameOrPath: string): Imported;
}

/** What the lock is resolved from, together with the manifest's `source.requirements`. */
export interface Packages {
  /** The versions of Python that the framework runs on. */
  python: { atLeast: string; below: string };
  requirements: string[];
  /** The source's own `pyproject.toml` or `requirements.txt`, relative to the environment. Only its dependencies are installed. */
  listedIn?: string;
  /** Requirements that replace whatever any package asks of the same name. */
  overrides?: string[];
  /**
   * A published package whose own code shows what more it needs. Whenever the lock is resolved, it is first unpacked
   * without its dependencies, and what `needs` gives for that folder is required too.
   */
  inspect?: { requirement: string; needs(unpackedDir: string): string[] };
}
