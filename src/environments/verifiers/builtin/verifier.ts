import { withoutReasoning } from '../../../answers/reasoning.ts';
import { parseJson, stringifyJson } from '../../../contract/json.ts';
import { type AnswerVerifier, BUILTIN_REVISIONS } from '../../../contract/plugin-entry.ts';
import type { Task } from '../../../contract/task.ts';
import type { ServedTask } from '../../../tasks/task-set.ts';
import { answerOf, type Judgement, type ReplyTest, replyTestOf } from '../../comparisons/builtin.ts';
import { UNDECIDED } from '../../comparisons/cpu-budget.ts';
import { EpisodeFault } from '../../fault.ts';
import type { Score } from '../../score.ts';
import type { Verifier } from '../kind.ts';
import type { BuiltinWorkers } from './workers.ts';

/** A reply is read in time that grows with its length and its marks, so one with more of either goes to a worker. */
const LONGEST_READ_HERE = 100_000;
const MOST_MARKS_READ_HERE = 8;

export function builtinVerifier(entry: AnswerVerifier, workers: BuiltinWorkers): Verifier {
  const revision = BUILTIN_REVISIONS[entry];
  const tests = new WeakMap<ServedTask, ReplyTest>();
  const answerTo = (task: ServedTask) =>
    task.answer ? task.answer : answerOf({ ...(parseJson(task.json) as Task), answer: task.answer });

  const scoreOf = (judgement: Judgement | typeof UNDECIDED, deadline: number): Score | Promise<Score> => {
    if (typeof judgement === 'boolean') return { reward: Number(judgement), revision };
    if (judgement === UNDECIDED) return { reward: 0, revision, undecided: true };
    if (!Array.isArray(judgement)) throw new EpisodeFault('verifier', judgement.problem);
    return Promise.all(judgement.map((pair) => workers.areEqual(pair, deadline))).then((results) =>
      scoreOf(results.includes(true) || (results.includes(UNDECIDED) && UNDECIDED), deadline),
    );
  };

  return (task, { text }, deadline) => {
    // A regular expression can backtrack for ever, even on a short reply.
    if (entry === 'builtin:regex' || isCostly(text)) {
      const json = stringifyJson({ answer: answerTo(task), prompt: task.visible.prompt });
      const request = { op: 'verify', task: { json }, rollout: { text }, watch: false } as const;
      return workers.judge(request, deadline).then((judgement) => scoreOf(judgement, deadline));
    }
    const test = tests.get(task) ?? replyTestOf(entry, answerTo(task), task.visible.prompt);
    tests.set(task, test);
    return scoreOf(test(text), deadline);
  };
}

function isCostly(reply: string): boolean {
  if (reply.length > LONGEST_READ_HERE) return true;
  const parts = withoutReasoning(reply)?.split(
    /\\(?:boxed|fbox)|<answer>|####(?=\s*[^\sA-Za-z*])/i,
    MOST_MARKS_READ_HERE + 2,
  );
  return (parts?.length ?? 0) > MOST_MARKS_READ_HERE + 1;
}
