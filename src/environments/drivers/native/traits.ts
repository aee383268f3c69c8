import type { Serving, VerifierDeclaration } from '../../../contract/serving.ts';
import type { Traits } from '../../traits.ts';
import { verifierKindOf } from '../../verifiers/catalog/lookup.ts';
import { needsOfPlugin } from '../../workers/plugins.ts';

export function traitsOf(serving: Serving): Traits {
  const verifier = verifierOf(serving);
  const { needs, plugin: _, ...scoring } = verifierKindOf(verifier).traitsOf(verifier, serving.version);
  const ofTools = serving.tools ? needsOfPlugin(serving.tools) : {};
  // The verifier's need of Python comes last, as it may name a version.
  return { ...scoring, needs: { ...ofTools, ...needs }, hasTools: Boolean(serving.tools), scoresStoredRollouts: true };
}

export function verifierOf({ name, verifier }: Serving): VerifierDeclaration {
  if (!verifier) throw new Error(`${name} was admitted without a verifier.`);
  return verifier;
}
