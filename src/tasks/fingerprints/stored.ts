// Both kinds of print file are a header line, a line of JSON, and then records of 32-bit integers. They are stored, so
// any change to them, or to how text is hashed, needs a new version.
import { closeSync, createReadStream, openSync, writeFileSync } from 'node:fs';
import { TrainplaneError } from '../../contract/errors.ts';

/** Version 2 of content has more kinds of mark, and hashes as version 1 does. So the earlier one is still read. */
const VERSIONS = { content: 2, tasks: 1 };
const FIELDS = { content: 4, tasks: 6 };
const RECORDS_IN_A_BATCH = 8192;

type PrintKind = keyof typeof FIELDS;

const headerOf = (kind: PrintKind, version = VERSIONS[kind]) => `trainplane ${kind} prints ${version}\n`;

export class PrintWriter {
  readonly #fd: number;
  readonly #batch: Buffer;
  #used = 0;

  constructor(path: string, kind: PrintKind, names: string[] = []) {
    this.#fd = openSync(path, 'w');
    this.#batch = Buffer.allocUnsafe(4 * FIELDS[kind] * RECORDS_IN_A_BATCH);
    writeFileSync(this.#fd, `${headerOf(kind)}${JSON.stringify(names)}\n`);
  }

  write(field: number): void {
    this.#used = this.#batch.writeInt32LE(field | 0, this.#used);
    if (this.#used === this.#batch.length) this.#flush();
  }

  close(): void {
    try {
      this.#flush();
    } finally {
      closeSync(this.#fd);
    }
  }

  #flush(): void {
    writeFileSync(this.#fd, this.#batch.subarray(0, this.#used));
    this.#used = 0;
  }
}

/** Hands each record to `onRecord`, in an array that is used again, and gives the names that the file lists. */
export async function readPrints(
  path: string,
  kind: PrintKind,
  onRecord: (fields: Int32Array) => void,
): Promise<string[]> {
  const header = headerOf(kind);
  const fields = new Int32Array(FIELDS[kind]);
  let names: string[] | undefined;
  let unread: Buffer = Buffer.alloc(0);
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) {
    unread = Buffer.concat([unread, chunk]);
    let at = 0;
    if (!names) {
      if (![header, headerOf(kind, 1)].includes(unread.toString('latin1', 0, header.length))) break;
      at = unread.indexOf('\n', header.length) + 1;
      if (at === 0) continue;
      names = JSON.parse(unread.toString('utf8', header.length, at));
    }
    for (; at + fields.byteLength <= unread.length; at += fields.byteLength) {
      for (let field = 0; field < fields.length; field++) fields[field] = unread.readInt32LE(at + 4 * field);
      onRecord(fields);
    }
    unread = unread.subarray(at);
  }
  if (names && unread.length === 0) return names;
  throw new TrainplaneError(
    'failed',
    `${path} is damaged, or is not version ${VERSIONS[kind]} of Trainplane's ${kind} fingerprints. ` +
      'Use the same release of Trainplane as the server, and push the files again.',
  );
}
