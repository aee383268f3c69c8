import type { Serving, VerifierDeclaration } from '../../../contract/serving.ts';
import type { Traits } from '../../traits.ts';
import { verifierKindOf } from '../../verifiers/catalog/lookup.ts';
import { needsOfPlugin } from '../../workers/plugins.ts';
import { needsOfWorkspace } from '../../workspaces/declaration.ts';

export function traitsOf(serving: Serving): Traits {
  const verifier = verifierOf(serving);
  const { needs, plugin: _, ...scoring } = verifierKindOf(verifier).traitsOf(verifier, serving.version);
  const { workspace } = serving;
  const ofTools = serving.tools ? needsOfPlugin(serving.tools) : {};
  // The verifier's need of Python comes last, as it may name a version.
  const all = { ...ofTools, ...(workspace && needsOfWorkspace(workspace)), ...needs };
  // A workspace is gone once its episode has ended.
  return { ...scoring, needs: all, hasTools: Boolean(serving.tools || workspace), scoresStoredRollouts: !workspace };
}

export function verifierOf({ name, verifier }: Serving): VerifierDeclaration {
  if (!verifier) throw new Error(`${name} was admitted without a verifier.`);
  return verifier;
}
