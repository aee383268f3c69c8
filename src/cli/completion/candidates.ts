import type { Command, Option } from 'commander';
import { EXPERIMENT_NAME } from '../../contract/api/submission.ts';
import { RECIPES } from '../../recipes/catalog/catalog.ts';
import { experimentNames, findProject } from '../project/project.ts';
import { splitWords } from './words.ts';

export interface Candidate {
  value: string;
  description?: string;
}

/** The shell knows best how to offer and quote `files`. */
export type Offer = Candidate[] | 'files';

interface Position {
  command: Command;
  /** How many of its arguments are given. */
  given: number;
  /** The flag just before, if it takes a value. */
  awaiting?: Option;
}

/** What the last word of a command line may become. It asks no server. */
export function candidatesFor(program: Command, line: string): Offer {
  const words = splitWords(line).slice(1);
  const typed = words.pop() ?? '';
  const offer = offerAt(positionAfter(program, words), typed);
  return offer === 'files' ? offer : offer.filter(({ value }) => value.startsWith(typed));
}

function positionAfter(program: Command, words: string[]): Position {
  return words.reduce<Position>(
    ({ command, given, awaiting }, word) => {
      if (takesAsValue(awaiting, word)) return { command, given };
      if (word.startsWith('-')) return { command, given, awaiting: flagWithValue(command, word) };
      if (word === 'help' && command.commands.length > 0) return { command, given };
      const subcommand = command.commands.find((one) => one.name() === word);
      return subcommand ? { command: subcommand, given } : { command, given: given + 1 };
    },
    { command: program, given: 0 },
  );
}

function offerAt({ command, given, awaiting }: Position, typed: string): Offer {
  if (awaiting && takesAsValue(awaiting, typed)) return valuesOfFlag(awaiting);
  if (typed.startsWith('-')) return typed.includes('=') ? joinedValues(command, typed) : flagsOf(command);
  const subcommands = given === 0 ? command.createHelp().visibleCommands(command) : [];
  if (subcommands.length > 0) return subcommands.map((one) => ({ value: one.name(), description: one.description() }));
  const argument = command.registeredArguments[given];
  // The experiment that `new` names must not exist yet.
  if (!argument || command.name() === 'new') return [];
  if (argument.name() === 'experiment' && /^\.|\//.test(typed)) return 'files';
  return valuesOf(argument.name(), argument.argChoices);
}

function takesAsValue(flag: Option | undefined, word: string): boolean {
  return Boolean(flag?.required || (flag?.optional && !word.startsWith('-')));
}

function flagWithValue(command: Command, word: string): Option | undefined {
  return command.options.find((flag) => [flag.long, flag.short].includes(word) && (flag.required || flag.optional));
}

function flagsOf(command: Command): Candidate[] {
  const help = command.createHelp();
  const flags = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
  return flags.flatMap(({ long, description }) => (long ? [{ value: long, description }] : []));
}

/** For `--flag=value`. */
function joinedValues(command: Command, typed: string): Offer {
  const flag = flagWithValue(command, typed.slice(0, typed.indexOf('=')));
  const offer = flag ? valuesOfFlag(flag) : [];
  return offer === 'files' ? offer : offer.map((one) => ({ ...one, value: `${flag?.long}=${one.value}` }));
}

function valuesOfFlag({ flags, argChoices }: Option): Offer {
  return valuesOf(flags.match(/[<[](.*)[>\]]$/)?.[1] ?? '', argChoices);
}

/** `placeholder` is what the help calls the value, as in `<dir>` or `<eval|export>`. */
function valuesOf(placeholder: string, choices?: string[]): Offer {
  if (['dir', 'file', 'program'].includes(placeholder)) return 'files';
  if (placeholder === 'method') return RECIPES.map(({ name, summary }) => ({ value: name, description: summary }));
  const listed = placeholder.includes('|') ? placeholder.split('|') : [];
  return (choices ?? (placeholder === 'experiment' ? experimentsHere() : listed)).map((value) => ({ value }));
}

function experimentsHere(): string[] {
  try {
    // Bash inserts a word as it is, so a folder with any other name could add a command to the line.
    return experimentNames(findProject()).filter((name) => EXPERIMENT_NAME.test(name));
  } catch {
    return [];
  }
}
