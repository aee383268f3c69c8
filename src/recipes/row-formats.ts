export type RowFormat = 'json' | 'parquet' | 'csv' | 'arrow';

/** By its name, as `datasets` tells it. python/tuneplane/_methods/data_files.py has the same list. */
export function rowFormatOf(path: string): RowFormat | undefined {
  const [, extension] = /[^/]\.(jsonl?|parquet|csv|arrow)(\.gz)?$/.exec(path) ?? [];
  return (extension === 'jsonl' ? 'json' : extension) as RowFormat | undefined;
}
