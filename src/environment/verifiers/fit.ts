import { type BuiltinVerifier, isBuiltin } from '../../contract/plugin-entry.ts';
import { judge } from './builtin.ts';

export interface Answered {
  answer?: unknown;
  solution?: unknown;
}

/** What the push says of a task that this verifier could not score well. Equal texts are counted together. */
export function answerWarning(entry: string, { answer }: Answered): string | undefined {
  const verdict = isBuiltin(entry) && judge(entry, answer, '');
  return typeof verdict === 'object' ? `${verdict.problem}, so its episodes will fault` : undefined;
}

/** The built-in verifier for tasks with these answers, if there is one. */
export function fittingVerifier(tasks: Answered[]): BuiltinVerifier | undefined {
  return (['builtin:choice', 'builtin:number', 'builtin:math', 'builtin:text'] as const).find((entry) =>
    tasks.every((task) => !answerWarning(entry, task)),
  );
}
