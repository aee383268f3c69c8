import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Deployment } from './support/deployment.ts';
import { lacks } from './support/needs.ts';
import { currentSurface } from './support/surface/current.ts';
import { breaches, formatSurface, parseSurface, withAdditions } from './support/surface/surface.ts';

const FILE = join(import.meta.dirname, 'fixtures', 'surface.tsv');

const ADVICE =
  'Users rely on what these name. Put it back, as an alias if it has a new name, and make new inputs optional. ' +
  'To break the promise on purpose, edit test/fixtures/surface.tsv by hand, and say why in the commit';

test.skipIf(await lacks('python3'))('nothing has left the public surface', async () => {
  const site = Deployment.forTest();
  const { url } = await site.json('server start');
  const current = await currentSurface(await (await fetch(`${url}/api/openapi.json`)).json());
  const promised = parseSurface(readFileSync(FILE, 'utf8'));
  expect(breaches(promised, current), ADVICE).toEqual([]);

  const grown = formatSurface(withAdditions(promised, current));
  if (process.env.RECORD_SURFACE) writeFileSync(FILE, grown);
  else if (grown !== formatSurface(promised))
    console.warn('The public surface has grown. "npm run surface" records that.');
});

const PROMISED = 'ls\nls > --state\t"failed"\t"queued"\nls > --user\trequired\nrm\nrm > --yes\n';

test.for([
  ['rm\nrm > --yes\n', '', ['rm is gone']],
  ['rm > --yes\n', '', ['rm > --yes is gone']],
  ['\t"failed"', '', ['ls > --state has lost "failed"']],
  ['--yes', '--yes\trequired', ['rm > --yes has become required']],
  ['--yes', '--yes\nrm > --why\trequired', ['rm > --why has become required']],
  ['--yes', '--yes\nrm > --why\nmv\nmv > --to\trequired', []],
  ['\trequired', '', []],
] as const)('changing %j to %j breaks %j', ([before, after, expected]) => {
  expect(breaches(parseSurface(PROMISED), parseSurface(PROMISED.replace(before, after)))).toEqual(expected);
});

test('recording adds, and drops no promise', () => {
  const current = parseSurface('ls\nls > --state\t"stopped"\trequired\nls > --user\nmv\n');
  expect(withAdditions(parseSurface(PROMISED), current)).toEqual(
    parseSurface(`${PROMISED.replace('\trequired', '')}ls > --state\t"stopped"\nmv\n`),
  );
});
