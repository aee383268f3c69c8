export const EPISODE_STATUSES = ['scored', 'faulted', 'abandoned'] as const;
export const FAULT_SOURCES = ['verifier', 'judge', 'tool', 'sandbox', 'server'] as const;
export const TASK_OUTCOMES = ['solved', 'unsolved', 'mixed'] as const;
