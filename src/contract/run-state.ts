export const RUN_STATES = ['queued', 'starting', 'running', 'stopping', 'succeeded', 'failed', 'stopped'] as const;
export type RunState = (typeof RUN_STATES)[number];

export const FINAL_STATES = ['succeeded', 'failed', 'stopped'] as const;
export type FinalState = (typeof FINAL_STATES)[number];

/** In these states a run may have processes, and holds its GPUs. */
export const ACTIVE_STATES = ['starting', 'running', 'stopping'] as const;

const TRANSITIONS: Record<RunState, readonly RunState[]> = {
  queued: ['starting', 'failed', 'stopped'],
  // A job may start and end while the server is away, so the server never sees it running.
  starting: ['running', 'stopping', ...FINAL_STATES],
  running: ['stopping', ...FINAL_STATES],
  // A job that had already ended when the stop arrived keeps its own outcome.
  stopping: FINAL_STATES,
  succeeded: [],
  failed: [],
  stopped: [],
};

export function statesLeadingTo(next: RunState): RunState[] {
  return RUN_STATES.filter((state) => TRANSITIONS[state].includes(next));
}

export function isFinal(state: RunState): state is FinalState {
  return TRANSITIONS[state].length === 0;
}
