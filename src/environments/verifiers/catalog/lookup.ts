import * as z from 'zod';
import { TrainplaneError } from '../../../contract/errors.ts';
import type { VerifierDeclaration } from '../../../contract/serving.ts';
import type { VerifierKind } from '../kind.ts';
import { VERIFIER_KINDS } from './list.ts';

type Schema = VerifierKind['schema'];

const schemas = [...new Set(VERIFIER_KINDS.map(({ schema }) => schema))] as [Schema, ...Schema[]];
const names = schemas.map(nameOf);

/** The manifest's `verifier`. */
export const verifierSchema = z.discriminatedUnion(
  'kind',
  schemas,
  `write it like {kind: plugin, entry: "builtin:number"}. The kinds are ${names.slice(0, -1).join(', ')} and ${names.at(-1)}.`,
);

export function verifierKindOf(declaration: VerifierDeclaration): VerifierKind {
  const found = VERIFIER_KINDS.findLast(
    (kind) => nameOf(kind.schema) === declaration.kind && (kind.claims?.(declaration) ?? true),
  );
  if (found) return found;
  throw new TrainplaneError(
    'protocol_unsupported',
    `This version of Trainplane has no verifier of the kind "${declaration.kind}". Upgrade it.`,
  );
}

function nameOf(schema: Schema): string {
  return schema.shape.kind.value;
}
