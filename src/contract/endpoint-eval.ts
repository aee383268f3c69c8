import * as z from 'zod';

export const ENDPOINT_EVAL_METHOD = 'builtin/eval';

/** The config of an evaluation of an OpenAI-compatible endpoint. */
export const endpointEvalSchema = z.strictObject({
  model: z.string().min(1),
  model_url: z
    .url({ protocol: /^https?$/, error: 'give a URL such as http://localhost:8000/v1.' })
    .refine(
      (url) => !/^[^/]*\/\/[^/]*@/.test(url),
      'it is stored with the run. Put the key in "tp secret set", and pass --secret.',
    ),
  /** The variable that holds the key. */
  key_secret: z.string().optional(),
  concurrency: z.int().positive().max(1024).default(16),
  max_turns: z.int().positive().default(32),
  request_timeout_s: z.number().positive().max(86_400).default(600),
  /** Further members of each request, such as `temperature`. */
  request: z.record(z.string(), z.unknown()).default({}),
});

export type EndpointEval = z.output<typeof endpointEvalSchema>;
