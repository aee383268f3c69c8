/** What the queue keeps in a run's row. */
export interface QueueColumns {
  priority: number;
}

export type QueueTables = Record<never, never>;
