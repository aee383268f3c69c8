// The public surface as a set of named things, each with its traits: a type, a choice, a position, a short flag.

/** From a thing's path, such as "command > tp > job > ls > --state", to its traits. */
export type Surface = Map<string, Set<string>>;
export type Entry = [path: string[], traits: (string | false | undefined)[]];

/** The one trait that may go and may not come: callers must give this. */
export const REQUIRED = 'required';

/**
 * Starts a trait that names a type seen in a real reply, such as "is string". Callers parse by these, so a field may not
 * gain a type either. It may stop being null, and one that has only been seen as null may turn out to be anything.
 */
export const TYPE = 'is ';
const NULL = `${TYPE}null`;

const STEP = ' > ';
const HEADER = '# What callers may rely on. "npm run surface" adds to it, and never takes away.';

export function nameOf(path: string[]): string {
  return path.join(STEP);
}

export function surfaceOf(entries: Iterable<Entry>): Surface {
  const surface: Surface = new Map();
  for (const [path, traits] of entries) {
    const name = nameOf(path);
    surface.set(name, new Set([...(surface.get(name) ?? []), ...traits.flatMap((trait) => trait || [])]));
  }
  return surface;
}

/** Each way in which a caller who relied on `promised` could now fail. */
export function breaches(promised: Surface, current: Surface): string[] {
  const lost = [...promised].flatMap(([name, traits]) => {
    const now = current.get(name);
    if (!now) return promised.has(parentOf(name)) && !current.has(parentOf(name)) ? [] : [`${name} is gone`];
    const gone = [...traits].filter((one) => one !== REQUIRED && one !== NULL && !now.has(one));
    const hasKnownType = [...traits].some((one) => one.startsWith(TYPE) && one !== NULL);
    const newTypes = [...now].filter((one) => hasKnownType && one.startsWith(TYPE) && !traits.has(one));
    return [...gone.map((one) => `${name} has lost ${one}`), ...newTypes.map((one) => `${name} now ${one}`)];
  });
  const demanded = [...current]
    .filter(([name, traits]) => traits.has(REQUIRED) && !promised.get(name)?.has(REQUIRED))
    .filter(([name]) => promised.has(parentOf(name)));
  return [...lost, ...demanded.map(([name]) => `${name} has become required`)];
}

/** The entries whose first step passes `isWanted`. */
export function sectionsOf(surface: Surface, isWanted: (section: string) => boolean): Surface {
  return new Map([...surface].filter(([name]) => isWanted(name.split(STEP)[0] ?? '')));
}

/** All that was promised, and all that is new. What has become optional stays so. */
export function withAdditions(promised: Surface, current: Surface): Surface {
  const merged = new Map(promised);
  for (const [name, traits] of current) {
    const all = new Set([...(promised.get(name) ?? []), ...traits]);
    const isOptional = [promised.get(name) ?? traits, traits].some((one) => !one.has(REQUIRED));
    if (isOptional) all.delete(REQUIRED);
    merged.set(name, all);
  }
  return merged;
}

export function formatSurface(surface: Surface): string {
  const lines = [...surface].map(([name, traits]) => [name, ...[...traits].sort()].join('\t'));
  return `${[HEADER, ...lines.sort()].join('\n')}\n`;
}

export function parseSurface(text: string): Surface {
  const rows = text.split('\n').filter((line) => line && !line.startsWith('#'));
  return surfaceOf(rows.map((row) => row.split('\t')).map(([name = '', ...traits]) => [[name], traits]));
}

function parentOf(name: string): string {
  return name.split(STEP).slice(0, -1).join(STEP);
}
