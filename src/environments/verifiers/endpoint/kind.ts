import * as z from 'zod';
import { httpUrl } from '../../../contract/manifest.ts';
import type { VerifierKind } from '../kind.ts';

const schema = z.strictObject({
  kind: z.literal('endpoint'),
  url: httpUrl.refine(
    (url) => !/^[^/]*\/\/[^/]*@/.test(url),
    'everyone who may use the environment can read this. Put a key in "secret".',
  ),
  secret: z
    .string()
    .regex(/^(?!HF_TOKEN$)[A-Za-z_]\w*$/, 'name a secret of its own from "tp secret set".')
    .optional(),
});

/** Someone's HTTP service, which is sent the task and the rollout. */
export const endpoint: VerifierKind<z.output<typeof schema>> = {
  schema,
  traitsOf: ({ url, secret }) => ({
    needs: { service: { url, secret } },
    scoredBy: url,
    reads: 'unknown',
    paysBareAnswer: true,
  }),
  async start({ url }, { site, listeners }) {
    const { endpointVerifier } = await import('./verifier.ts');
    return { verify: endpointVerifier(url, site, listeners) };
  },
};
