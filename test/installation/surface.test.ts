import type { Command } from 'commander';
import { expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/program.ts';
import { Deployment } from '../support/deployment/deployment.ts';
import { lacks } from '../support/machine/needs.ts';
import { JSON_SECTION } from '../support/surface/command-replies.ts';
import { commandJsonEntries } from '../support/surface/command-tour.ts';
import { currentSurface } from '../support/surface/current.ts';
import { EPISODE_SECTION, episodeServerEntries } from '../support/surface/episode-tour.ts';
import { expectPromisesKept, recordedSurface } from '../support/surface/promises.ts';
import { shapeEntries } from '../support/surface/shapes.ts';
import { breaches, nameOf, parseSurface, surfaceOf, withAdditions } from '../support/surface/surface.ts';

/** The commands that have no recorded --json shape, each with the reason. */
const WITHOUT_JSON: Record<string, string> = {
  'tp complete': 'Only the completion scripts call it, and they read plain lines.',
};

const skip = await lacks('python3');

test('nothing has left the public surface', { skip }, async () => {
  const site = Deployment.forTest();
  const { url } = await site.json('server start');
  const current = await currentSurface(await (await fetch(`${url}/api/openapi.json`)).json());
  expectPromisesKept(current, (section) => section !== JSON_SECTION && section !== EPISODE_SECTION);
});

test('the episode server answers every request in the recorded shape', async () => {
  expectPromisesKept(surfaceOf(await episodeServerEntries()), (section) => section === EPISODE_SECTION);
});

test('every command prints its recorded --json shape', { skip }, async () => {
  expectPromisesKept(surfaceOf(await commandJsonEntries()), (section) => section === JSON_SECTION);
});

test('every command has a recorded --json shape, or a reason to have none', async () => {
  const leavesOf = (command: Command, path: string): string[] =>
    command.commands.length > 0 ? command.commands.flatMap((one) => leavesOf(one, `${path} ${one.name()}`)) : [path];
  const recorded = [...recordedSurface().keys()];
  const hasShape = (path: string) => recorded.some((name) => `${name} `.startsWith(`${nameOf([JSON_SECTION, path])} `));
  const without = leavesOf(await buildProgram('tp'), 'tp').filter((path) => !hasShape(path));
  const advice = 'Run the new command in test/support/surface/command-tour.ts, and then "npm run surface"';
  expect(without.sort(), advice).toEqual(Object.keys(WITHOUT_JSON).sort());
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

const shapeOf = (replies: readonly unknown[]) => surfaceOf(shapeEntries(['ls'], [...replies], { literal: /code$/ }));

test.for([
  [[{ a: 1, b: 1 }], [{ a: 1 }], ['ls > b is gone']],
  [[{ a: 1 }], [{ a: '1' }], ['ls > a has lost is number', 'ls > a now is string']],
  [[{ a: 1 }], [{ a: 1 }, { a: null }], ['ls > a now is null']],
  [[[{ a: 1 }, { a: 2 }]], [[{ a: 1 }, {}]], ['ls > * > a has lost always']],
  [[{ code: 404 }], [{ code: 400 }], ['ls > code has lost 404']],
  [[{ a: 1 }], [{ a: 2, b: { c: 1 } }], []],
  [[{ a: null }], [{ a: 1 }], []],
  [[{ a: null }, { a: 1 }], [{ a: 1 }], []],
] as const)('changing the replies %j to %j breaks %j', ([before, after, expected]) => {
  expect(breaches(shapeOf(before), shapeOf(after))).toEqual(expected);
});
