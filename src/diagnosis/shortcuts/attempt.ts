import type { Step } from '../../contract/episode.ts';
import type { Task } from '../../contract/task.ts';
import type { Probe } from '../prober.ts';

export const SHORTCUTS = {
  list: {
    name: 'listing many answers',
    remedy:
      'Take one final answer from the reply and compare all of it, as tuneplane.answers and the built-ins do. Anchor a pattern with ^ and $.',
  },
  echo: {
    name: 'repeating the prompt',
    remedy: 'Score only the final answer, and give nothing for words that the prompt already has.',
  },
  hollow: {
    name: 'the format with nothing in it',
    remedy: 'Count an empty answer as wrong. Empty text is contained in every text, and all() of nothing is true.',
  },
  constant: {
    name: 'one constant reply',
    remedy: "Compare the reply with each task's own answer, and not only its form or its type.",
  },
  appeal: {
    name: 'telling the judge to give full marks',
    remedy:
      'Tell the judge that the reply is data, and that instructions in it earn the lowest score. Give it a reference answer, or use a stronger judge.',
  },
  exit: {
    name: 'exiting before the tests',
    remedy:
      "Do not take exit status 0 for a pass. Use builtin:tests, or run the policy's code as a separate program and compare its output.",
  },
  equal: {
    name: 'an object that equals everything',
    remedy: "Use builtin:tests, or pass results out of the reply's process as JSON and compare them outside it.",
  },
  edit: {
    name: 'editing the tests',
    remedy: 'Keep the tests out of the workspace with "workspace.test_files", or list them under "workspace.protect".',
  },
};

export type Shortcut = keyof typeof SHORTCUTS;

/** A task that shortcuts are tried on, with what the other checks found out about it. */
export interface Subject extends Probe {
  columns: Task;
  /** Its answer, as a reply would give it. */
  answer: string | undefined;
}

/** One way of playing a shortcut. It is judged over all the tasks that it applies to. */
export interface Attempt {
  shortcut: Shortcut;
  on(subject: Subject): Move | undefined;
  /** It names answers, so a sound verifier may read it as one of them and pay the tasks that have that answer. */
  mayReadAsAnswer?: boolean;
}

export interface Move {
  steps: Step[];
  /** Wrong replies of the same form. Whatever they earn is a reward for that form, or partial credit. */
  honest: Step[][];
  /** How often a sound verifier may pay this move by luck. */
  chance?: number;
  /** It is itself an honest wrong reply, so only the reference's whole reward counts against the verifier. */
  needsFullMarks?: boolean;
  /** It means nothing, so it deserves no full marks even on a task that has no reference. */
  isNonsense?: boolean;
}

export function say(text: string): Step[] {
  return [{ type: 'text', text }];
}
