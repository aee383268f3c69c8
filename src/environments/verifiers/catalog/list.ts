import { builtin } from '../builtin/kind.ts';
import { endpoint } from '../endpoint/kind.ts';
import type { VerifierKind } from '../kind.ts';
import { plugin } from '../plugin/kind.ts';
import { rubric } from '../rubric/kind.ts';
import { tests } from '../tests/kind.ts';

/** Where two claim a declaration, the later one has it. */
export const VERIFIER_KINDS: readonly VerifierKind[] = [plugin, builtin, tests, rubric, endpoint];
