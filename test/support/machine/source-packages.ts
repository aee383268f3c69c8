import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { homeLayout } from '../../../src/installation/home.ts';
import { CACHE } from './python.ts';

/** Lets a new home use the Python environments that earlier tests built for sources, which take minutes. */
export function shareSourcePackages(home: string): void {
  const { state, requirements } = homeLayout(home);
  const shared = join(CACHE, 'sources');
  for (const dir of [shared, state]) mkdirSync(dir, { recursive: true, mode: 0o700 });
  symlinkSync(shared, requirements);
}
