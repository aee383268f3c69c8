import { BUILTIN_REVISIONS } from '../../../contract/plugin-entry.ts';
import type { VerifierKind } from '../kind.ts';
import { pluginDeclaration } from '../plugin/declaration.ts';
import { codeTestsWarning, missingTestsWarning } from './task.ts';

const ENTRY = 'builtin:tests';
const revision = BUILTIN_REVISIONS[ENTRY];

/** Runs a task's tests against the code in the reply, or in the workspace if there is one. */
export const tests: VerifierKind<{ kind: 'plugin'; entry: string }> = {
  schema: pluginDeclaration,
  claims: ({ entry }) => entry === ENTRY,
  traitsOf: () => ({ needs: { sandbox: true }, scoredBy: ENTRY, revision, reads: 'unknown', paysBareAnswer: false }),
  problemOf: (_declaration, task, hasWorkspace) => (hasWorkspace ? missingTestsWarning : codeTestsWarning)(task),
  async start(_declaration, { site }) {
    const verify = site.serving.workspace
      ? await (await import('./command.ts')).commandVerifier(site)
      : await (await import('./reply.ts')).replyVerifier(site);
    return { verify: async (...given) => ({ ...(await verify(...given)), revision }) };
  },
};
