export const ISOLATION_MODES = ['bubblewrap', 'container', 'none'] as const;
export type IsolationMode = (typeof ISOLATION_MODES)[number];

export interface UnixUser {
  uid: number;
  gid: number;
  /** Supplementary groups. By default it has none. */
  groups?: number[];
}

/** How users' code is confined on one machine. */
export interface Confinement {
  bwrap: string;
  /** Whom the code runs as. Set exactly when it is started by root. */
  user?: UnixUser;
  /** Folders that must stay out of sight even when they lie inside something that is mounted. */
  hidden: string[];
}

export interface Mount {
  source: string;
  /** Where it appears inside; by default, where it is outside. */
  target?: string;
  access: 'read' | 'write' | 'device';
}
