// The header of a print file lists the files before they are read, so what an archive holds is named among the marks.
import { Mark, type MarkSink } from './marks.ts';

const BYTES_IN_A_MARK = 12;

/** Separates an archive's path from a path inside it. */
export const INSIDE = '!/';

export function markName(sink: MarkSink, name: string): void {
  const bytes = Buffer.from(name);
  for (let at = 0; at < bytes.length; at += BYTES_IN_A_MARK) {
    const part = Buffer.alloc(BYTES_IN_A_MARK);
    const used = bytes.copy(part, 0, at);
    sink.mark(Mark.name, used, part.readInt32LE(0), part.readInt32LE(4), part.readInt32LE(8));
  }
}

/** Gathers the names, by the index of the file that each comes before. */
export class MemberNames implements MarkSink {
  readonly byIndex = new Map<number, string>();
  readonly #parts: Buffer[] = [];

  mark(kind: number, tag: number, number: number, a: number, b: number): void {
    if (kind === Mark.name) {
      const part = Buffer.alloc(BYTES_IN_A_MARK);
      for (const [index, field] of [number, a, b].entries()) part.writeInt32LE(field, 4 * index);
      this.#parts.push(part.subarray(0, tag));
    } else if (kind === Mark.file && this.#parts.length > 0) {
      this.byIndex.set(number, Buffer.concat(this.#parts.splice(0)).toString());
    }
  }
}
