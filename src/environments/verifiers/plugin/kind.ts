import type * as z from 'zod';
import { needsOfPlugin } from '../../workers/plugins.ts';
import type { VerifierKind } from '../kind.ts';
import { pluginDeclaration } from './declaration.ts';

/** The environment's own function, in Python or JavaScript. */
export const plugin: VerifierKind<z.output<typeof pluginDeclaration>> = {
  schema: pluginDeclaration,
  traitsOf: ({ entry }, version) => ({
    needs: needsOfPlugin(entry),
    plugin: entry,
    scoredBy: `${entry}@${version}`,
    reads: 'reported',
    paysBareAnswer: true,
  }),
  async start({ entry }, { site, plugins }) {
    const { blamingReplies } = await import('../../workers/unreadable.ts');
    const { pool } = await plugins.load('verifier', entry);
    return { verify: blamingReplies(pool, site.serving) };
  },
};
