import type { UnixUser } from '../../contract/isolation.ts';

/** An image as a folder, which an overlay can lie on. */
export interface RootFileSystem {
  /** It keeps the image's modes, less set-uid bits, and all of it belongs to `ImageCache.owner`. */
  folder: string;
  /** An OCI image's id, or the digest of a tar or of a folder's content. */
  digest: string;
  /** The image's `ENV` and `WORKDIR`. */
  env: Record<string, string>;
  workdir?: string;
}

export interface ImageCache {
  dir: string;
  /** Whom workspaces run as, if this process is root. An overlay cannot write over the files of another user. */
  owner?: UnixUser;
  /** See `ProviderSite.usedBy`. */
  usedBy?: string;
  onNotice(line: string): void;
}
