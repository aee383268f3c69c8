// The public surface as a set of named things, each with its traits: a type, a choice, a position, a short flag.

/** From a thing's path, such as "command > tp > job > ls > --state", to its traits. */
export type Surface = Map<string, Set<string>>;
export type Entry = [path: string[], traits: (string | false | undefined)[]];

/** The one trait that may go and may not come: callers must give this. */
export const REQUIRED = 'required';

const STEP = ' > ';
const HEADER = '# What callers may rely on. "npm run surface" adds to it, and never takes away.';

export function surfaceOf(entries: Iterable<Entry>): Surface {
  const surface: Surface = new Map();
  for (const [path, traits] of entries) {
    const name = path.join(STEP);
    surface.set(name, new Set([...(surface.get(name) ?? []), ...traits.flatMap((trait) => trait || [])]));
  }
  return surface;
}

/** Each way in which a caller who relied on `promised` could now fail. */
export function breaches(promised: Surface, current: Surface): string[] {
  const lost = [...promised].flatMap(([name, traits]) => {
    const now = current.get(name);
    if (!now) return promised.has(parentOf(name)) && !current.has(parentOf(name)) ? [] : [`${name} is gone`];
    return [...traits].filter((one) => one !== REQUIRED && !now.has(one)).map((one) => `${name} has lost ${one}`);
  });
  const demanded = [...current]
    .filter(([name, traits]) => traits.has(REQUIRED) && !promised.get(name)?.has(REQUIRED))
    .filter(([name]) => promised.has(parentOf(name)));
  return [...lost, ...demanded.map(([name]) => `${name} has become required`)];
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
