// Finds out how a verifier wants its answer given, since a shortcut in any other form would never be looked at.
import type { Step } from '../../contract/episode.ts';
import { isJsonObject } from '../../contract/json.ts';
import { RENDERINGS, wrongAnswer } from '../../environments/comparisons/known-replies.ts';
import type { Prober } from '../prober.ts';
import { type Subject, say } from './attempt.ts';

export type Form = (answer: string) => Step[];

const USUAL_FORMS = RENDERINGS.map(
  (render): Form =>
    (answer) =>
      say(render(answer)),
);

/** The forms in which the task's answer earns most. If it earns the same in all, or there is none, that is all of them. */
export async function paidForms(subject: Subject, prober: Prober): Promise<Form[]> {
  const { answer, task } = subject;
  if (answer === undefined) return USUAL_FORMS;
  const rewardOf = async (steps: Step[]) => {
    const result = await prober.play(task, steps);
    return typeof result === 'number' ? result : Number.NEGATIVE_INFINITY;
  };
  const rewards: number[] = [];
  for (const form of USUAL_FORMS) rewards.push(await rewardOf(form(answer)));
  const best = Math.max(...rewards);
  const own = formOfSolution(subject, answer);
  // What is left of a solution may earn the reward whatever is put in the answer's place.
  if (own && (await rewardOf(own(answer))) > Math.max(best, await rewardOf(own(wrongAnswer(task.answer)))))
    return [own];
  return USUAL_FORMS.filter((_, position) => rewards[position] === best);
}

/** The last line or tool call of the solution that gives the answer, with a gap where the answer was. */
function formOfSolution({ reference }: Subject, answer: string): Form | undefined {
  if (reference?.source !== 'solution') return undefined;
  return reference.steps
    .flatMap((step): Form[] => {
      if (step.type === 'text') {
        const at = step.text.lastIndexOf(answer);
        if (at < 0) return [];
        const before = step.text.slice(0, at).split('\n').at(-1);
        const after = step.text.slice(at + answer.length).split('\n')[0];
        return [(text) => say(`${before}${text}${after}`)];
      }
      const given = isJsonObject(step.arguments) ? step.arguments : {};
      const names = Object.keys(given).filter((name) => given[name] === answer);
      return names.map((name) => (text) => [{ ...step, arguments: { ...given, [name]: text } }]);
    })
    .at(-1);
}
