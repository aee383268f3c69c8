import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Split } from '../../../contract/operation.ts';

const TRAIN = /(?<![a-z])train(?:ing)?(?![a-z])/i;
const HELD_OUT = /(?<![a-z])(?:test|eval|evaluation|val|valid|validation|dev)(?![a-z])/i;

/** Only a file that is called a training file becomes one unasked, since training on a benchmark cannot be undone. */
export function splitFor(file: string): Split {
  return TRAIN.test(basename(file)) && !isNamedHeldOut(file) ? 'train' : 'eval';
}

export function isNamedHeldOut(file: string): boolean {
  return HELD_OUT.test(basename(file));
}

/** The files beside a training file whose names differ from it only in the split, such as test.jsonl for train.jsonl. */
export function heldOutSiblingsOf(file: string): string[] {
  return ['test', 'eval', 'validation', 'val', 'dev']
    .map((split) => join(dirname(file), basename(file).replace(TRAIN, split)))
    .filter((sibling) => sibling !== join(file) && existsSync(sibling));
}
