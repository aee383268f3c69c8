// Works out which versions go in a runtime's layer of added packages.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { TrainplaneError } from '../../contract/errors.ts';
import type { AddedRecord } from '../../installation/added-packages.ts';
import { warn } from '../output/result.ts';
import { nameOf } from './requirements.ts';
import { runStep } from './step.ts';

export interface Base {
  dir: string;
  /** uv's command to install into it, with the options that it was built with. */
  install: string[];
  /** The method's requirements, and those of its extras. */
  pins: string[];
  /** The extras that it could have, and does not. */
  lackedExtras: string[];
}

type Versions = Record<string, string>;

/**
 * A requirement that is written as before keeps its version. Dependencies keep theirs too, unless the change cannot be
 * made without moving one.
 */
export async function resolveAdded(base: Base, wanted: string[], earlier: AddedRecord): Promise<AddedRecord> {
  const requirements = Object.fromEntries(wanted.map((requirement) => [nameOf(requirement), requirement]));
  if (wanted.length === 0) return { requirements, versions: {}, shadowed: {} };
  const earlierOf = (isKept: (name: string) => boolean) =>
    Object.fromEntries(Object.entries(earlier.versions).filter(([name]) => isKept(name)));
  const isUnchanged = (name: string) => name in requirements && requirements[name] === earlier.requirements[name];
  const loose = await resolve(base, wanted, earlierOf(isUnchanged));
  if (loose instanceof TrainplaneError) throw loose;

  // A version that nothing needs any more must not be held, or it would go on shadowing the runtime's own.
  const held = earlierOf((name) => name in loose.versions && (isUnchanged(name) || !(name in requirements)));
  const moved = Object.keys(held).filter((name) => held[name] !== loose.versions[name]);
  if (moved.length === 0) return { requirements, ...loose };
  const strict = await resolve(base, wanted, held);
  if (!(strict instanceof TrainplaneError)) return { requirements, ...strict };
  const moves = moved.map((name) => `${name} from ${held[name]} to ${loose.versions[name]}`);
  warn([`The earlier dependencies do not all fit, so this moves ${moves.join(', ')}.`]);
  return { requirements, ...loose };
}

export function exactly(versions: Versions): string[] {
  return Object.entries(versions).map(([name, version]) => `${name}==${version}`);
}

/** The versions that the runtime lacks, or a refusal. With the pins in the same resolution, the method's own bounds hold too. */
async function resolve({ dir, install, pins, lackedExtras }: Base, requirements: string[], held: Versions) {
  const file = join(dir, 'held.txt');
  await writeFile(file, exactly(held).join('\n'));
  // In this option, uv would end a plain path at a space.
  const constraints = Object.keys(held).length > 0 ? ['--constraint', pathToFileURL(file).href] : [];
  const { ok, output } = await runStep({
    title: `Resolving ${requirements.join(', ')}`,
    command: [...install, '--dry-run', '--color=never', ...constraints, ...pins, ...requirements],
    output: 'kept',
  });
  const said = `uv says:\n${output.replace(/^Using .*\n/, '').trim()}`;
  const beside = constraints.length > 0 ? ` and what was added earlier (${exactly(held).join(' ')})` : '';
  const refusal = (why: string) =>
    new TrainplaneError(
      'runtime_unavailable',
      `${requirements.join(', ')} cannot be installed beside the method's pinned versions (${pins.join(' ')})${beside}, ` +
        `so nothing was changed. Check the spelling, or choose another version. ${why}`,
    );
  if (!ok && /No solution found/.test(output)) return refusal(said);
  if (!ok) throw new TrainplaneError('failed', `The packages could not be resolved, so nothing was changed. ${said}`);
  const listed = (line: RegExp): Versions =>
    Object.fromEntries([...output.matchAll(line)].map(([, name = '', version = '']) => [nameOf(name), version]));
  const [versions, shadowed] = [listed(/^ \+ (\S+)==(\S+)/gm), listed(/^ - (\S+)==(\S+)/gm)];
  const moved = pins.find((pin) => pin.includes('==') && nameOf(pin) in shadowed);
  if (moved) return refusal(`It would replace ${moved}.`);
  const extras = lackedExtras.filter((name) => name in versions);
  if (extras.length === 0) return { versions, shadowed };
  return new TrainplaneError(
    'runtime_unavailable',
    `${requirements.join(', ')} would bring in ${extras.join(' and ')}, which this runtime has to pin and be built for, so ` +
      `nothing was changed. Add ${extras.map((name) => `--with ${name}`).join(' ')} to the command.`,
  );
}
