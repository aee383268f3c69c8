import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { TrainplaneError } from '../../contract/errors.ts';
import { stringifyJsonAsWritten } from '../../contract/json.ts';
import { SPLITS, type Split } from '../../contract/operation.ts';
import type { Task } from '../../contract/task.ts';
import { readTasks } from '../../tasks/read-tasks.ts';
import { answerProblem } from '../verifiers/builtin.ts';
import { bundleTaskFile } from './layout.ts';
import type { EnvironmentFolder } from './read-folder.ts';

const PART_OF_A_PROMPT = ['context', 'passage', 'choices', 'options', 'input', 'system'];

export interface TaskSummary {
  splits: Partial<Record<Split, number>>;
  warnings: string[];
}

/** Writes each declared split's task file into `bundleDir`. A task that is in both splits is refused. */
export async function writeTaskFiles({ dir, manifest }: EnvironmentFolder, bundleDir: string): Promise<TaskSummary> {
  const { tasks, verifier } = manifest;
  const splits: TaskSummary['splits'] = {};
  const oddities = new Oddities();
  const firstSeen = new Map<string, { split: Split; place: string }>();

  for (const split of SPLITS) {
    const file = tasks?.[split];
    if (!tasks || !file) continue;
    await pipeline(
      async function* () {
        for await (const { task, identity, place } of readTasks(join(dir, file), file, tasks)) {
          const earlier = firstSeen.get(identity);
          if (earlier && earlier.split !== split) throw overlap(earlier.place, place);
          if (earlier) oddities.note('an earlier task of the split is repeated, and both are kept', place);
          else firstSeen.set(identity, { split, place });
          const problem = verifier?.kind === 'plugin' && answerProblem(verifier.entry, task.answer);
          if (problem) oddities.note(`${problem}, so its episodes will fault`, place);
          const unseen = manifest.tools ? undefined : PART_OF_A_PROMPT.find((column) => isUnseen(task[column], task));
          if (unseen)
            oddities.note(`the column "${unseen}" is not in the prompt, so the policy will not see it`, place);
          splits[split] = (splits[split] ?? 0) + 1;
          yield `${stringifyJsonAsWritten(task)}\n`;
        }
      },
      createWriteStream(join(bundleDir, bundleTaskFile(split))),
    );
  }
  return { splits, warnings: oddities.warnings() };
}

function isUnseen(value: unknown, { prompt }: Task): boolean {
  const shown = stringifyJsonAsWritten(prompt);
  return [value].flat().some((part) => typeof part === 'string' && !shown.includes(JSON.stringify(part).slice(1, -1)));
}

function overlap(trainPlace: string, evalPlace: string): TrainplaneError {
  return new TrainplaneError(
    'split_overlap',
    `${evalPlace} is the same task as ${trainPlace}, so it would not be held out. Remove one of them. ` +
      'If another column makes them different tasks, list it under tasks.inputs in environment.yaml.',
  );
}

/** One warning for each kind of oddity, however many rows have it. */
class Oddities {
  readonly #kinds = new Map<string, { first: string; others: number }>();

  note(kind: string, place: string): void {
    const seen = this.#kinds.get(kind);
    if (seen) seen.others += 1;
    else this.#kinds.set(kind, { first: place, others: 0 });
  }

  warnings(): string[] {
    return [...this.#kinds].map(
      ([kind, { first, others }]) => `${first}${others ? ` and ${others} more` : ''}: ${kind}.`,
    );
  }
}
