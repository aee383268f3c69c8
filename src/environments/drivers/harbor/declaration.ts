import * as z from 'zod';
import { groupBy, pathInFolder } from '../../../contract/manifest.ts';
import type { WorkspaceDeclaration } from '../../../contract/workspace.ts';

const REWARD_RULE = 'write "mean", or a weight for each named reward, as in {correctness: 0.8, speed: 0.2}.';

export const sourceSchema = z.strictObject({
  kind: z.literal('harbor'),
  train: pathInFolder.optional(),
  eval: pathInFolder.optional(),
  exclude: z.array(pathInFolder).optional(),
  build: z.boolean().optional(),
  identify_by: z.enum(['instruction', 'files']).optional(),
  group_by: groupBy,
  reward: z
    .union(
      [
        z.literal('mean'),
        z.record(z.string(), z.number()).refine((weights) => Object.keys(weights).length > 0, REWARD_RULE),
      ],
      REWARD_RULE,
    )
    .optional(),
});

export type HarborSource = z.output<typeof sourceSchema>;

/** The column that a task's row has for `source.group_by`, which is a key of the `[metadata]` in its task.toml. */
export function groupColumnOf({ group_by }: HarborSource): string | undefined {
  return group_by && `metadata.${group_by}`;
}

export interface Declared {
  source: HarborSource;
  workspace?: WorkspaceDeclaration;
}
