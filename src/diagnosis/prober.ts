import type { EpisodeRecord, FaultRecord, Step } from '../contract/episode.ts';
import { parseJson } from '../contract/json.ts';
import type { Serving } from '../contract/serving.ts';
import type { Task } from '../contract/task.ts';
import { answerAsReply, RENDERINGS, stepsOfSolution, wrongAnswer } from '../environments/comparisons/known-replies.ts';
import type { Environment } from '../episodes/environment.ts';
import { Episode } from '../episodes/episode.ts';
import type { ServedTask } from '../tasks/task-set.ts';

const TIMEOUT_MS = 10 * 60_000;
const USUAL_COLUMNS = ['id', 'prompt', 'answer', 'solution'];

/** A reward, or why there is none. */
export type Result = number | FaultRecord;

export interface Probe {
  task: ServedTask;
  /** Absent if the task has nothing that ought to score well. An answer has not, where the verifier needs more. */
  reference?: { source: 'solution' | 'answer'; steps: Step[]; result: Result };
  /** Why there is no reference. */
  lack?: 'none given' | 'answer is not enough' | 'unreadable solution';
  /** Whether equal rewards for these replies would show the verifier to be constant, and not merely hard to please. */
  isTelling: boolean;
  wrong: Result;
  empty: Result;
}

/** Tries a verifier on replies whose worth is known. Nothing that it plays is recorded. */
export class Prober {
  readonly #environment: Environment;
  /** The one that worked last comes first. */
  #renderings = RENDERINGS;

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  async probe(task: ServedTask): Promise<Probe> {
    const columns = parseJson(task.json) as Task;
    const reads = new Set<string>();
    const say = (text: string) => this.play(task, [{ type: 'text', text }], reads);
    const [wrongText, empty] = [wrongAnswer(task.answer), await say('')];
    const wrong = await say(wrongText);
    const bare: Probe = { task, wrong, empty, isTelling: this.#needsNoReference(wrong, reads) };

    if (![undefined, null, ''].includes(columns.solution as string)) {
      const steps = stepsOfSolution(columns.solution);
      if (!steps) return { ...bare, lack: 'unreadable solution' };
      return {
        ...bare,
        isTelling: true,
        reference: { source: 'solution', steps, result: await this.play(task, steps) },
      };
    }
    const answer = answerAsReply(task.answer);
    if (answer === undefined) return { ...bare, lack: 'none given' };
    if (!this.#environment.traits.paysBareAnswer) return { ...bare, lack: 'answer is not enough' };

    let best: Probe | undefined;
    for (const render of this.#renderings) {
      const text = render(answer);
      const probe: Probe = {
        ...bare,
        reference: { source: 'answer', steps: [{ type: 'text', text }], result: await say(text) },
        wrong: render(wrongText) === wrongText ? wrong : await say(render(wrongText)),
      };
      if (tellsApart(probe)) {
        this.#renderings = [render, ...RENDERINGS.filter((other) => other !== render)];
        return probe;
      }
      best ??= probe;
    }
    if (!best || !this.#answerIsEnough(columns, reads)) return { ...bare, lack: 'answer is not enough' };
    // One that reads the reply and finds nothing in it may want the answer in a form of its own.
    return { ...best, isTelling: bare.isTelling || !reads.has('rollout.text') };
  }

  async play(task: ServedTask, steps: Step[], reads?: Set<string>): Promise<Result> {
    const onReads = reads && ((names: string[]) => names.map((name) => reads.add(name)));
    let ended: EpisodeRecord | undefined;
    const environment: Environment = {
      ...this.#environment,
      attempts: undefined,
      record: (record) => {
        ended = record;
      },
    };
    const episode = new Episode(environment, task, { scoreAttempts: 1, labels: {}, onReads }, () => {});
    // A fault is in the record.
    await episode.start(Date.now() + TIMEOUT_MS).catch(() => {});
    await episode.replay(steps, TIMEOUT_MS).catch(() => {});
    if (episode.isOpen) await episode.finish(Date.now() + TIMEOUT_MS).catch(() => {});
    return ended?.reward ?? ended?.fault ?? { source: 'server', message: 'the episode did not end' };
  }

  /** It gives nonsense the best reward, or does not look at the rollout at all. */
  #needsNoReference(wrong: Result, reads: Set<string>): boolean {
    const { serving, traits } = this.#environment;
    if (traits.needs.rubric || this.#needsTools(reads)) return false;
    const isBlind =
      traits.reads === 'reported' && !traits.hasTools && ![...reads].some((name) => name.startsWith('rollout.'));
    return isBlind || wrong === bestRewardOf(serving);
  }

  /** False where the verifier looks at what tools did, runs code, or uses further columns such as tests. */
  #answerIsEnough(columns: Task, reads: Set<string>): boolean {
    const needsColumns = Object.keys(columns).some(
      (key) => !USUAL_COLUMNS.includes(key) && this.#mayRead(reads, 'task', key),
    );
    const isStructured = typeof columns.answer === 'object' && typeof [columns.answer].flat()[0] !== 'string';
    const needsMore = needsColumns || isStructured || this.#environment.serving.sandbox_required;
    return !this.#needsTools(reads) && !(needsMore && this.#mayRead(reads, 'rollout', 'text'));
  }

  #needsTools(reads: Set<string>): boolean {
    return this.#environment.traits.hasTools && ['steps', 'state'].some((key) => this.#mayRead(reads, 'rollout', key));
  }

  #mayRead(reads: Set<string>, owner: 'task' | 'rollout', key: string): boolean {
    return this.#environment.traits.reads === 'unknown' || reads.has(`${owner}.${key}`) || reads.has(`${owner}.*`);
  }
}

export function bestRewardOf({ reward_range }: Serving): number {
  return reward_range?.[1] ?? 1;
}

/** The reference scored above the wrong reply. */
export function tellsApart({ reference, wrong }: Probe): boolean {
  return typeof reference?.result === 'number' && typeof wrong === 'number' && reference.result > wrong;
}

/** The one reward that every probe got, if that shows the verifier to be constant. */
export function constantReward(probes: Probe[]): number | undefined {
  const results = new Set(probes.flatMap(({ reference, wrong, empty }) => [reference?.result ?? wrong, wrong, empty]));
  const [only] = results;
  return results.size === 1 && typeof only === 'number' && probes.some(({ isTelling }) => isTelling) ? only : undefined;
}
