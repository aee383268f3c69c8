import * as z from 'zod';
import { pathInFolder } from '../../../contract/manifest.ts';
import type { WorkspaceDeclaration } from '../../../contract/workspace.ts';

const REWARD_RULE = 'write "mean", or a weight for each named reward, as in {correctness: 0.8, speed: 0.2}.';

export const sourceSchema = z.strictObject({
  kind: z.literal('harbor'),
  train: pathInFolder.optional(),
  eval: pathInFolder.optional(),
  exclude: z.array(pathInFolder).optional(),
  build: z.boolean().optional(),
  identify_by: z.enum(['instruction', 'files']).optional(),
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

export interface Declared {
  source: HarborSource;
  workspace?: WorkspaceDeclaration;
}
