import type { ArtifactKind } from '../../contract/api/registry.ts';
import type { Flag, Json, Time } from './columns.ts';

export interface ArtifactRow {
  kind: ArtifactKind;
  owner: string;
  name: string;
  version: string;
  digest: string;
  /** Archive digests by part: `source`, and for an environment each split's bundle. */
  archives: Json;
  details: Json;
  produced_by: string | null;
  created_at: Time;
  removed_at: Time | null;
  /** When the files of a removed version were last seen to be gone, or needed by another. */
  cleared_at: Time | null;
  /** Of a removed version whose name has been pushed to again: the shares that it had until then. */
  former_shares: Json | null;
  /** The latest results that `tp env check --save` sent. Their messages may quote answers and eval tasks. */
  checks: Json | null;
}

export interface VolumeRow {
  owner: string;
  name: string;
  /** The `owner/name` that it was made under. Its files stay there when it is transferred. */
  folder: string;
  files: number;
  bytes: number;
  updated_at: Time;
  /** A removed volume has no files and no bytes. */
  removed_at: Time | null;
  /** When the files of a removed volume were deleted. Whatever is in its folder after that is not ours to delete. */
  cleared_at: Time | null;
  /** When the name was last pushed to after a removal. Its earlier contents and runs are those of another volume. */
  renewed_at: Time | null;
  /** The staged push that the row describes, until its files are all in place. */
  pending: string | null;
}

/** Null until the run has ended and been measured, and again once it is deleted. */
export interface RunSizes {
  output_bytes: number | null;
  record_bytes: number | null;
  /** Empty if its spec cannot be read. */
  package_digest: string | null;
  package_bytes: number | null;
}

export interface RegistryTables {
  artifacts: ArtifactRow;
  volumes: VolumeRow;
  /**
   * Each push's result, so that a report can tell what a volume held while a run read it. `owner` and `name` are those
   * of the volume's folder. `was_read` is set once a run is known to have overlapped it, and then it is kept for ever.
   */
  volume_contents: { owner: string; name: string; since: Time; prints: string; was_read: Flag };
}
