import { dirname, join } from 'node:path';
import { isGzipped, ratioGuard } from '../../archives/inflate.ts';
import { type Allowance, gunzipWithin, problemOf, tarMembers, zipMembers } from '../../archives/members.ts';
import { tooManyFiles } from '../../archives/rules.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { MAX_ARCHIVE_ENTRIES, MAX_ARCHIVE_PATH_CHARACTERS, MAX_NESTED_ARCHIVES } from '../../contract/limits.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import { formatBytes } from '../../text/sizes.ts';
import { type DataFile, openDataFile } from '../formats/data-file.ts';
import { INSIDE } from './member-names.ts';

export interface Visitor {
  file(file: DataFile): Promise<void>;
  problem(name: string, reason: string): void;
}

/** Visits the files in archives, and in the archives inside them. All the archives of a push share its limits. */
export class ArchiveWalk {
  readonly #scratchBeside: string;
  readonly #maxBytes: number;
  readonly #visitor: Visitor;
  #bytes = 0;
  #entries = 0;

  constructor(scratchBeside: string, maxBytes: number, visitor: Visitor) {
    this.#scratchBeside = scratchBeside;
    this.#maxBytes = maxBytes;
    this.#visitor = visitor;
  }

  static opens({ format }: DataFile): boolean {
    return format === 'zip' || format === 'tar';
  }

  /** Throws if the archive is damaged or goes past a limit. What came before that has been visited. */
  async walk(archive: DataFile): Promise<void> {
    const requireRatio = await ratioGuard(archive.path, 'The archive');
    const before = this.#bytes;
    const allowance: Allowance = {
      entry: () => {
        if (++this.#entries > MAX_ARCHIVE_ENTRIES) throw tooManyFiles(MAX_ARCHIVE_ENTRIES);
      },
      bytes: (count) => {
        requireRatio(this.#bytes + count - before);
        if (this.#bytes + count > this.#maxBytes) {
          const limit = formatBytes(this.#maxBytes);
          throw new TrainplaneError('too_large', `The archives unpack to more than ${limit} in all. Send less.`);
        }
        this.#bytes += count;
      },
    };
    await withTemporaryFolder(dirname(this.#scratchBeside), (dir) => this.#walk(archive, allowance, dir, 1));
  }

  async #walk(archive: DataFile, allowance: Allowance, dir: string, depth: number): Promise<void> {
    let { path } = archive;
    // A zip is read from its end, which a gzip stream cannot be.
    if (archive.format === 'zip' && archive.gzipped) {
      path = join(dir, 'archive');
      await gunzipWithin(allowance, archive.path, path);
    }
    const into = join(dir, `member-${depth}`);
    const visit = async (name: string): Promise<string | undefined> => {
      if (await isGzipped(into)) await gunzipWithin(allowance, into, into);
      const file = await openDataFile(into, name);
      if (!ArchiveWalk.opens(file)) await this.#visitor.file(file);
      else if (depth < MAX_NESTED_ARCHIVES) await this.#walk(file, allowance, dir, depth + 1);
      else return `it is an archive inside ${MAX_NESTED_ARCHIVES} others`;
      return undefined;
    };
    for await (const member of (archive.format === 'zip' ? zipMembers : tarMembers)(path, into, allowance)) {
      const inside = member.name.length > MAX_ARCHIVE_PATH_CHARACTERS ? shortened(member.name) : member.name;
      const name = archive.name + INSIDE + inside.replace(/\p{Cc}/gu, '?');
      const problem = member.problem ?? (await visit(name).catch(problemOf));
      if (problem) this.#visitor.problem(name, problem);
    }
  }
}

/** The end is kept, since the extension tells the format. */
function shortened(name: string): string {
  return `...${name.slice(-MAX_ARCHIVE_PATH_CHARACTERS)}`;
}
