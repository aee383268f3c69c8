const MIB = 2 ** 20;

/** Enforced inside the fork server. */
export const RUN_LIMITS = {
  /** Threads count. */
  processes: 128,
  openFiles: 1024,
  /** Of each stream. */
  outputBytes: 4 * MIB,
  /** Of all fetched files together. */
  fetchBytes: 32 * MIB,
  /** These two hold for /tmp, and again for /dev/shm. */
  diskBytes: 256 * MIB,
  files: 16_384,
};

export const DEFAULT_MEMORY_MB = 1024;
export const COMPILER_MEMORY_MB = 2048;
export const MAX_TIMEOUT_SECONDS = 3600;
export const MAX_BODY_BYTES = 64 * MIB;
export const MAX_WAITING = 1024;

/** How long after a run's own deadlines its provider is given up on. */
export const GRACE_SECONDS = 30;
