// Reads what `--with` and `--without` name.

import { distance } from 'fastest-levenshtein';
import { TrainplaneError } from '../../contract/errors.ts';
import type { RuntimeDefinition } from '../../recipes/recipe.ts';

const NAME = /^[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?/;
const AFTER_NAME = /^\s*(\[[\w.,\s-]*\])?\s*((===?|[<>]=?|[!~]=)\s*[\w.*+!-]+\s*(,\s*|$))*$/;

/** A requirement's name, in the one spelling that PyPI compares. */
export function nameOf(requirement: string): string {
  return (NAME.exec(requirement)?.[0] ?? requirement).toLowerCase().replace(/[-_.]+/g, '-');
}

/** Tells the runtime's own extras, whose versions it pins, from any other requirement. */
export function sortWanted(runtime: RuntimeDefinition, wanted: string[]): { extras: string[]; packages: string[] } {
  const known = Object.keys(runtime.extras ?? {});
  const sorted = { extras: [] as string[], packages: [] as string[] };
  for (const requirement of wanted.map((text) => text.trim())) {
    const refuse = (problem: string) => new TrainplaneError('usage', `--with ${requirement}: ${problem}`);
    const name = nameOf(requirement);
    const rest = requirement.replace(NAME, '');
    if (rest === requirement || !AFTER_NAME.test(rest) || /\.(whl|txt|zip|tar\.gz)$/.test(requirement))
      throw refuse('name one package on PyPI, as in --with wandb or --with "wandb>=0.20".');
    const pins = runtime.extras?.[name]?.requirements;
    if (pins && rest && !pins.includes(requirement))
      throw refuse(`this runtime pins ${pins.join(' ')}. Write --with ${name}.`);
    // Anyone can publish a package under a misspelling.
    if (
      !pins &&
      !rest &&
      name.length > 2 &&
      known.some((extra) => extra[0] === name[0] && distance(extra, name) <= 2)
    ) {
      const otherwise = `If you do mean that package on PyPI, write --with "${requirement}>0".`;
      throw refuse(`it looks like a misspelling of one of the extras ${known.join(', ')}. ${otherwise}`);
    }
    if (sorted.packages.some((earlier) => nameOf(earlier) === name && earlier !== requirement))
      throw refuse(`${name} is named twice. Name it once.`);
    if (pins) sorted.extras.push(name);
    else sorted.packages.push(requirement);
  }
  return sorted;
}

/** The added requirements after a change. One that is named again takes the place of the earlier one. */
export function changedRequirements(present: string[], added: string[], removed: string[]): string[] {
  const byName = new Map(present.map((requirement) => [nameOf(requirement), requirement]));
  for (const name of removed) {
    if (byName.delete(nameOf(name))) continue;
    const advice = present.length > 0 ? `Choose among ${present.map(nameOf).join(', ')}.` : 'It has none.';
    throw new TrainplaneError('usage', `--without ${name}: that is not one of the runtime's added packages. ${advice}`);
  }
  for (const requirement of added) byName.set(nameOf(requirement), requirement);
  return [...byName.values()];
}
