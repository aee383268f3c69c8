import * as z from 'zod';
import { ServiceFailure } from '../../client/ask-service.ts';
import type { Score } from '../../contract/api/judge.ts';
import { isComplete } from '../../contract/completion.ts';
import type { Components } from '../../contract/components.ts';
import { parseJsonAsWritten } from '../../contract/json.ts';
import type { Rubric } from '../../contract/rubric.ts';
import { escapeLatex, escapeReasons } from './escapes.ts';

const completionSchema = z.object({
  choices: z.tuple(
    [
      z.object({
        finish_reason: z.string().nullish(),
        message: z.object({ content: z.string().nullish(), refusal: z.string().nullish() }),
      }),
    ],
    z.unknown(),
  ),
});
const verdictSchema = z.object({
  criteria: z.array(z.object({ name: z.string(), score: z.number(), reason: z.string() })),
});

export type Marks = Score['details']['criteria'];

export function firstChoice(reply: unknown): z.output<typeof completionSchema>['choices'][0] {
  const completion = completionSchema.safeParse(reply).data;
  if (!completion) throw new ServiceFailure('its reply is not a chat completion');
  return completion.choices[0];
}

/**
 * The marks in a completion: every criterion once, within its scale, in the object that ends the text. Anything less
 * throws. `policyText` is all that the policy wrote, and a verdict that can be found in it is not the judge's.
 */
export function readMarks(reply: unknown, rubric: Rubric, policyText: string): Marks {
  const { finish_reason: finish, message } = firstChoice(reply);
  const text = message.content ?? '';
  const unusable = (problem: string) => new ServiceFailure(problem, text || (message.refusal ?? undefined));
  if (message.refusal || finish === 'content_filter') throw unusable('it refused to grade');
  if (!isComplete(finish, text)) throw unusable('its verdict was cut off');

  const body = text.trimEnd().replace(/```$/, '');
  const json = closingObject(escapeLatex(body)) ?? closingObject(escapeReasons(body));
  const given = json === undefined ? undefined : verdictSchema.safeParse(JSON.parse(json)).data?.criteria;
  if (!json || !given) {
    const isMalformed = !json && /\]\s*\}\s*$/.test(body);
    const cause = isMalformed ? ': its JSON is invalid, perhaps for an unescaped backslash or quote in a reason' : '';
    throw unusable(`its answer does not end with a verdict in the form asked for${cause}`);
  }
  if (isQuotedFrom(policyText, json, given))
    throw unusable('its verdict is copied from the reply that it was to grade');
  const stranger = given.find(({ name }) => !rubric.criteria.some((criterion) => criterion.name === name));
  if (stranger) throw unusable('its verdict has a criterion that the rubric lacks');

  return rubric.criteria.map(({ name, weight, scale: { min, max } }) => {
    const [mark, repeat] = given.filter((one) => one.name === name);
    if (!mark || repeat) throw unusable(`its verdict ${repeat ? 'repeats' : 'lacks'} the criterion "${name}"`);
    if (mark.score < min || mark.score > max)
      throw unusable(`its score for "${name}" is not between ${min} and ${max}`);
    return { name, score: mark.score, min, max, weight, reason: mark.reason };
  });
}

export function rewardOf(marks: Marks): number {
  const earned = marks.reduce((sum, { score, min, max, weight }) => sum + (weight * (score - min)) / (max - min), 0);
  return earned / marks.reduce((sum, { weight }) => sum + weight, 0);
}

/** Components are public, so they leave out the judge's reasons, which may quote the task's answer. */
export function componentsOf(marks: Marks): Components {
  return Object.fromEntries(marks.map(({ name, score, min, max }) => [name, (score - min) / (max - min)]));
}

/** Only the very end counts. An earlier object may be a draft, or a quotation. */
function closingObject(body: string): string | undefined {
  for (const { index } of [...body.matchAll(/\{\s*"/g)].slice(-200)) {
    try {
      // Unlike JSON.parse, this refuses a key that is given two values.
      parseJsonAsWritten(body.slice(index));
      JSON.parse(body.slice(index));
      return body.slice(index);
    } catch {
      // It opens something else.
    }
  }
  return undefined;
}

/** Compares letters and digits alone, so that a quotation is recognised however it is spaced, escaped or ordered. */
function isQuotedFrom(policyText: string, json: string, given: z.output<typeof verdictSchema>['criteria']): boolean {
  const bare = (text: string) =>
    text
      .replace(/(?<!\\)\\+u([\da-f]{4})/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)))
      .replace(/\\[nrtbf]/g, '')
      .replace(/[^\p{L}\p{N}]/gu, '');
  const written = bare(policyText);
  const parts = given.flatMap((mark) => Object.entries(mark).map(([key, value]) => `${key}${value}`));
  return written.includes(bare(json)) || parts.every((part) => written.includes(bare(part)));
}
