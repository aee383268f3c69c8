import type { ArtifactKind } from '../../contract/api/registry.ts';
import type { Json, Time } from './columns.ts';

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
}

export interface VolumeRow {
  owner: string;
  name: string;
  /** The `owner/name` that it was made under. Its files stay there when it is transferred. */
  folder: string;
  files: number;
  bytes: number;
  updated_at: Time;
}

export interface RegistryTables {
  artifacts: ArtifactRow;
  volumes: VolumeRow;
  /** Each push's result, so that a report can tell what a volume held while a run read it. */
  volume_contents: { owner: string; name: string; since: Time; prints: string };
}
