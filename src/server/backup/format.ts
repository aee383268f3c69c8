// A backup is a gzipped tar: `backup.json`, `tables/<name>.jsonl`, `shared/` and perhaps `server.yaml`. It is a stored format.

export const MANIFEST = 'backup.json';
export const FORMAT = 1;

export interface BackupManifest {
  format: number;
  schema: number;
  deployment: string;
  created_at: string;
  rows: Record<string, number>;
  files: number;
}

export interface BackupSummary {
  file: string;
  rows: number;
  files: number;
  /** Runs' outputs and volumes, which a backup leaves out. */
  storage_root: string;
}

export function summaryOf(file: string, { rows, files }: BackupManifest, storage_root: string): BackupSummary {
  return { file, rows: Object.values(rows).reduce((sum, count) => sum + count, 0), files, storage_root };
}
