import * as z from 'zod';

/** How the built-in evaluation tells its runner that prompts did not fit, and what the run's status then says. */
export const LONG_PROMPTS = {
  exitCode: 65,
  reason:
    "Some first prompts do not fit the model's context. Serve it with a longer context and resume, or submit anew with a " +
    'lower --max-tokens, or with --fail-long-prompts to count those attempts as failed.',
};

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
  system_prompt: z.string().regex(/\S/, 'this is empty. Write some text, or leave it out.').optional(),
  /** Whether an attempt whose first prompt does not fit is scored as one that gave no reply. */
  fail_long_prompts: z.boolean().optional(),
  /** Further members of each request, such as `temperature`. */
  request: z.record(z.string(), z.unknown()).default({}),
});

/** The config of `tp rollout`, which plays each training task `samples` times. */
export const endpointRolloutSchema = endpointEvalSchema.extend({ samples: z.int().min(1).max(1024).default(4) });

export type EndpointEval = z.output<typeof endpointEvalSchema>;
export type EndpointRollout = z.output<typeof endpointRolloutSchema>;
