import * as z from 'zod';
import { TrainplaneError } from '../../../contract/errors.ts';
import { isReference } from '../../../contract/reference.ts';
import type { VerifierKind } from '../kind.ts';

const schema = z.strictObject({
  kind: z.literal('rubric'),
  rubric: z.string().refine(isReference, 'write [owner/]name[@version].'),
});

/** The deployment's judge, which grades the rollout by a published rubric. */
export const rubric: VerifierKind<z.output<typeof schema>> = {
  schema,
  traitsOf: (declaration) => ({
    needs: { rubric: declaration.rubric },
    scoredBy: 'rubric',
    reads: 'unknown',
    paysBareAnswer: false,
  }),
  async start(_declaration, { site: { rubricScorer, serving } }) {
    if (!rubricScorer) throw new TrainplaneError('judge_unavailable', 'This environment needs a judge, and has none.');
    const { rubricVerifier } = await import('./verifier.ts');
    return { verify: rubricVerifier(rubricScorer, serving.timeouts.verify) };
  },
};
