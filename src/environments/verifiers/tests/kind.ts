import { BUILTIN_REVISIONS } from '../../../contract/plugin-entry.ts';
import type { VerifierKind } from '../kind.ts';
import { pluginDeclaration } from '../plugin/declaration.ts';
import { codeTestsWarning } from './task.ts';

const ENTRY = 'builtin:tests';
const revision = BUILTIN_REVISIONS[ENTRY];

/** Runs a task's tests against the code in the reply. */
export const tests: VerifierKind<{ kind: 'plugin'; entry: string }> = {
  schema: pluginDeclaration,
  claims: ({ entry }) => entry === ENTRY,
  traitsOf: () => ({ needs: { sandbox: true }, scoredBy: ENTRY, revision, reads: 'unknown', paysBareAnswer: false }),
  problemOf: (_declaration, task) => codeTestsWarning(task),
  async start(_declaration, { site }) {
    const { replyVerifier } = await import('./reply.ts');
    const verify = await replyVerifier(site);
    return { verify: async (...given) => ({ ...(await verify(...given)), revision }) };
  },
};
