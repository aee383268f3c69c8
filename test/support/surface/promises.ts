import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { breaches, formatSurface, parseSurface, type Surface, sectionsOf, withAdditions } from './surface.ts';

const FILE = join(import.meta.dirname, '..', '..', 'fixtures', 'surface.tsv');

const ADVICE =
  'Users rely on what these name. Put it back, as an alias if it has a new name, and make new inputs optional. ' +
  'To break the promise on purpose, edit test/fixtures/surface.tsv by hand, and say why in the commit';

export function recordedSurface(): Surface {
  return parseSurface(readFileSync(FILE, 'utf8'));
}

/** Holds `current` to the recorded sections that it stands for. Under "npm run surface" it records what is new. */
export function expectPromisesKept(current: Surface, standsFor: (section: string) => boolean): void {
  const promised = recordedSurface();
  expect(breaches(sectionsOf(promised, standsFor), current), ADVICE).toEqual([]);

  const grown = formatSurface(withAdditions(promised, current));
  if (process.env.RECORD_SURFACE) writeFileSync(FILE, grown);
  else if (grown !== formatSurface(promised))
    console.warn('The public surface has grown. "npm run surface" records that.');
}
