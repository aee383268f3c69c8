import { type AnswerVerifier, BUILTIN_REVISIONS, isBuiltin } from '../../../contract/plugin-entry.ts';
import { answerWarning } from '../../comparisons/fit.ts';
import type { VerifierKind } from '../kind.ts';
import { pluginDeclaration } from '../plugin/declaration.ts';

/** math-verify runs on nothing older. */
const MATH_NEEDS = { python: { because: 'is scored by builtin:math', atLeast: '3.10' } };

/** Trainplane's own comparisons of a reply with the task's answer. */
export const builtin: VerifierKind<{ kind: 'plugin'; entry: AnswerVerifier }> = {
  schema: pluginDeclaration,
  claims: ({ entry }) => isBuiltin(entry),
  traitsOf: ({ entry }) => ({
    needs: entry === 'builtin:math' ? MATH_NEEDS : {},
    scoredBy: entry,
    revision: BUILTIN_REVISIONS[entry],
    reads: 'answer',
    paysBareAnswer: entry !== 'builtin:regex',
  }),
  problemOf: ({ entry }, task) => answerWarning(entry, task),
  async start({ entry }, { site, listeners }) {
    const { builtinVerifier } = await import('./verifier.ts');
    const { BuiltinWorkers } = await import('./workers.ts');
    const workers = new BuiltinWorkers(entry, site, listeners);
    await workers.load();
    return { verify: builtinVerifier(entry, workers), close: () => workers.close() };
  },
};
