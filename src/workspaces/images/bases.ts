// `allowed_images` is checked against this list, so what cannot be read for certain is refused, and never guessed.
import { TrainplaneError } from '../../contract/errors.ts';
import { type DockerfileLine, linesOf, wordsOf } from './dockerfile-lines.ts';
import { isImageName } from './names.ts';

/** The empty image, which is never pulled. */
export const SCRATCH = 'scratch';

const MAX_LINES = 1000;
const MAX_CHARACTERS = 64 * 1024;
/** Builders differ on which of these are spaces, and on whether a dotted capital I is an "i". */
const AMBIGUOUS = /[^\P{Cc}\t]|[^\P{Z} ]|\uFEFF|^\s*ONBU\u0130/iu;
const DIRECTIVE = /^\s*#\s*(syntax|escape)\s*=(.*)/i;
const VARIABLE = /\$(?:(\w+)|\{(\w+)(?::([-+])([\w.:/@-]*))?\})/g;

/** The default of each `ARG` before the first `FROM`. It is undefined where builders might differ on it. */
type Defaults = Map<string, string | undefined>;

class Unreadable extends Error {}

/** Every image that building this Dockerfile would pull. `subject` is how an error names the file. */
export function basesOf(text: string, subject = 'The Dockerfile'): string[] {
  const physical = text.replace(/^\uFEFF/, '').split(/\r?\n/);
  const refuse = (problem: string) => new TrainplaneError('invalid_input', `${subject} ${problem}`);
  if (physical.length > MAX_LINES || text.length > MAX_CHARACTERS)
    throw refuse('is too long. Move its long commands into scripts, and COPY those.');
  const atLine = (number: number, read: () => string[]): string[] => {
    try {
      return read().map(requireImageName);
    } catch (error) {
      throw error instanceof Unreadable ? refuse(`has, on line ${number}, ${error.message}`) : error;
    }
  };
  const lines = linesOf(physical);
  const firstInstruction = lines[0]?.number ?? 0;
  const reader = new InstructionReader();
  const images = [
    ...physical.flatMap((line, index) => atLine(index + 1, () => imagesOfText(line, index + 1 < firstInstruction))),
    ...lines.flatMap((line) => atLine(line.number, () => reader.imagesOf(line))),
  ];
  if (!reader.hasStage) throw refuse('has no FROM. Add one that names its base image.');
  // With no base at all, a build would need nobody's leave.
  return images.length > 0 ? [...new Set(images)] : [SCRATCH];
}

/** What the last stage says about starting a container. It is for telling the author, and no rule may rest on it. */
export function settingsOfImage(text: string): { hasEntrypoint: boolean; hasUser: boolean } {
  const lines = linesOf(text.slice(0, MAX_CHARACTERS).split(/\r?\n/, MAX_LINES)).filter(
    (line) => line.isCertain || wordsOf(line)[0] === 'ENTRYPOINT',
  );
  const lastOf = (keyword: string) => lines.findLast((line) => wordsOf(line)[0]?.toUpperCase() === keyword);
  const settingOf = (keyword: string) => {
    const line = lastOf(keyword);
    return line && line.number > (lastOf('FROM')?.number ?? 0) ? wordsOf(line).slice(1).join('') : '';
  };
  return {
    hasEntrypoint: !['', '[]'].includes(settingOf('ENTRYPOINT')),
    hasUser: !/^((root|0)(:.*)?)?$/.test(settingOf('USER')),
  };
}

function imagesOfText(line: string, isHeading: boolean): string[] {
  if (AMBIGUOUS.test(line)) throw new Unreadable('a control character or an unusual space. Remove it.');
  const [, directive, written = ''] = (isHeading && DIRECTIVE.exec(line)) || [];
  const value = written.trim();
  if (directive?.toLowerCase() === 'syntax') return [value];
  if (directive && value !== '\\') throw new Unreadable('another escape character than a backslash. Remove that line.');
  return [];
}

class InstructionReader {
  readonly #defaults: Defaults = new Map();
  /** The names of the stages so far. A stage without one is undefined. */
  readonly #stages: (string | undefined)[] = [];

  get hasStage(): boolean {
    return this.#stages.length > 0;
  }

  imagesOf(line: DockerfileLine): string[] {
    const words = wordsOf(line);
    const isDeferred = this.hasStage && words[0]?.toUpperCase() === 'ONBUILD';
    const [first = '', ...rest] = words.slice(isDeferred ? 1 : 0);
    const keyword = first.toUpperCase();
    const firstOperand = rest.findIndex((word) => !word.startsWith('--'));
    const flags = firstOperand < 0 ? rest : rest.slice(0, firstOperand);
    const operands = rest.slice(flags.length);
    const sources = ['COPY', 'ADD', 'RUN'].includes(keyword) ? flags.flatMap(sourcesOfFlag) : [];
    // Python's "from x import y" is no instruction to any builder.
    const startsStage = keyword === 'FROM' && (operands.length === 1 || operands[1]?.toUpperCase() === 'AS');
    const setsDefault = keyword === 'ARG' && !this.hasStage;

    if (!line.isCertain) {
      if (!startsStage && !setsDefault && !sources.length) return [];
      throw new Unreadable(
        `an instruction that only some builders would see (${keyword}), as it follows a backslash or "<<". ` +
          'If it is text, put it in a file and COPY that.',
      );
    }
    if (setsDefault) return this.#declare(rest);
    if (startsStage) return this.#startStage(flags, operands);
    if (keyword === 'FROM' || !this.hasStage)
      throw new Unreadable('something else where "FROM <image>" or "FROM <image> AS <name>" must be. Correct it.');
    const earlier = this.#stages.slice(0, -1);
    const isStage = (name: string) =>
      earlier.includes(name) || (keyword === 'COPY' && /^\d+$/.test(name) && Number(name) < earlier.length);
    return sources.filter((name) => !isStage(name));
  }

  #declare(words: string[]): string[] {
    for (const word of words) {
      const [, name = '', value] = /^(\w+)(?:=(.*))?$/.exec(word) ?? [];
      if (!name && words.length === 1) throw new Unreadable('an ARG whose name is not a plain word. Rename it.');
      const isPlain = words.length === 1 && value !== undefined && !this.#defaults.has(name);
      this.#defaults.set(name, isPlain ? expand(value, this.#defaults) : undefined);
      // Quotes could hide the name of any earlier variable.
      if (!name) for (const known of this.#defaults.keys()) this.#defaults.set(known, undefined);
    }
    return [];
  }

  #startStage(flags: string[], [written = '', , stage]: string[]): string[] {
    const name = flags.every((flag) => /^--platform=[\w${}/]+$/.test(flag)) && expand(written, this.#defaults);
    if (!name) {
      throw new Unreadable(
        `a FROM whose image cannot be told before the build (${[...flags, written].join(' ')}). ` +
          'Write the name out, or give each variable one plain default in an ARG of its own above the first FROM.',
      );
    }
    const isImage = name !== SCRATCH && !this.#stages.includes(name);
    this.#stages.push(stage);
    return isImage ? [name] : [];
  }
}

function sourcesOfFlag(written: string): string[] {
  const flag = written.replace(/^(--\w+=)(["'])([^"']*)\2$/, '$1$3');
  const [name = '', value = ''] = flag.toLowerCase().split(/=(.*)/);
  const mayNameImage = name === '--from' || name === '--mount';
  if (/["'\\]/.test(flag) || name.includes('$') || (mayNameImage && (!value || value.includes('$'))))
    throw new Unreadable(`the flag ${written}, which could name any image. Write it without quotes or variables.`);
  if ((name === '--network' && !['none', 'default'].includes(value)) || name === '--security' || name === '--device')
    throw new Unreadable(`the flag ${written}, which would let the build out of its container. Remove it.`);
  const options = name === '--mount' ? flag.slice('--mount='.length).split(',') : [flag.slice('--'.length)];
  return options.flatMap((option) => /^from=(.*)/i.exec(option)?.[1] ?? []);
}

/** Undefined unless the word is plain text and variables whose values are known. */
function expand(word: string, defaults: Defaults): string | undefined {
  let isKnown = true;
  const expanded = word
    .replace(/^"(.*)"$|^'([^$]*)'$/, '$1$2')
    .replace(VARIABLE, (_, bare, braced, operator, other) => {
      const value = defaults.get(bare ?? braced);
      if (value === undefined) isKnown = false;
      if (operator === '+') return value ? other : '';
      return value || (other ?? '');
    });
  return isKnown && /^[\w.:/@-]*$/.test(expanded) ? expanded : undefined;
}

function requireImageName(name: string): string {
  if (isImageName(name)) return name;
  throw new Unreadable(`${JSON.stringify(name)} as an image. Name one in a registry, such as python:3.12-slim.`);
}
