import * as z from 'zod';
import { componentsSchema } from '../components.ts';

const seconds = z.number().positive().max(86_400);

export const scoreRequest = z.object({
  rubric: z.string().optional().describe("A reference with its version. A run may leave it out for its environment's"),
  task: z.object({ prompt: z.unknown(), answer: z.unknown().optional() }),
  rollout: z.object({ text: z.string(), steps: z.array(z.unknown()).default([]) }),
  attempt_timeout_s: seconds.optional().describe("For each call to the judge's model, once it is that call's turn"),
  timeout_s: seconds.default(110).describe('For everything, queueing and retries included'),
});

export const score = z.object({
  reward: z.number().describe("The weighted mean of the criteria's scores, each scaled to 0..1"),
  components: componentsSchema.describe("Each criterion's score, scaled to 0..1"),
  details: z.object({
    rubric: z.string(),
    judge_model: z.string(),
    criteria: z.array(
      z.object({
        name: z.string(),
        score: z.number(),
        min: z.number(),
        max: z.number(),
        weight: z.number(),
        reason: z.string(),
      }),
    ),
  }),
});

export const chatRequest = z.looseObject({
  messages: z.array(z.unknown()).min(1),
  stream: z.literal(false, 'the judge does not stream').nullish(),
});

export const judgeUse = z.object({
  requests: z.number(),
  cached: z.number(),
  failed: z.number(),
  prompt_tokens: z.number(),
  completion_tokens: z.number(),
});

export type ScoreRequest = z.output<typeof scoreRequest>;
export type ScoreRequestInput = z.input<typeof scoreRequest>;
export type Score = z.output<typeof score>;
export type JudgeUse = z.output<typeof judgeUse>;
