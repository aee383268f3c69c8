import * as z from 'zod';
import { FAULT_SOURCES } from '../episode-endings.ts';
import { episodeSummaryQuery } from './runs.ts';

export const runFaultQuery = episodeSummaryQuery
  .omit({ status: true, newest_first: true })
  .extend({ limit: z.coerce.number().int().min(1).max(100).default(10).describe('How many rows `most` may have') });

export const runFaults = z.object({
  faults: z.int().describe('The faulted episodes that match'),
  tasks: z.int().describe('How many tasks they were played on'),
  most: z
    .array(
      z.object({
        environment: z.string().optional().describe('Only in a mix'),
        task_id: z.string(),
        source: z.enum(FAULT_SOURCES),
        faults: z.int(),
        seq: z.int().describe('The latest of these episodes'),
        message: z.string().describe('Of that episode'),
        error: z
          .string()
          .optional()
          .describe("The line of its detail that names the error. The environment's owner's alone"),
      }),
    )
    .describe('A row for each task and source of faults, the commonest first'),
});

export type RunFaultQuery = z.output<typeof runFaultQuery>;
export type RunFaults = z.output<typeof runFaults>;
