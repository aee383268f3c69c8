/** Some of a split's tasks. A list of ids could come to megabytes in every spec, so it has one bit for each task. */
export interface Selection {
  count: number;
  /** In base64. Task N is bit N % 8 of byte N / 8. */
  bits: string;
}

export function selectionOf(indexes: number[], taskCount: number): Selection {
  const bits = Buffer.alloc(Math.ceil(taskCount / 8));
  for (const index of indexes) bits[index >> 3] = (bits[index >> 3] ?? 0) | (1 << (index % 8));
  return { count: new Set(indexes).size, bits: bits.toString('base64') };
}

/** The tasks' places in their split, in order. */
export function indexesIn({ bits }: Selection): number[] {
  const bytes = Buffer.from(bits, 'base64');
  const all = Array.from({ length: 8 * bytes.length }, (_, index) => index);
  return all.filter((index) => (bytes[index >> 3] ?? 0) & (1 << (index % 8)));
}
