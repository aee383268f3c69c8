import { stringifyJson } from '../../contract/json.ts';
import { escapeControlsInJson, onlyColours } from '../../text/colour-filter.ts';

export interface CommandResult {
  /** What `--json` prints. Undefined if the command has printed it, as it was too long to hold. */
  json: unknown;
  /** What a person reads instead. */
  text: string;
  /** Exit with 1. */
  failed?: boolean;
}

export function wantsJson(): boolean {
  return process.argv.includes('--json');
}

/** Wraps a command's handler, so that each prints and exits the same way. */
export function action<Args extends unknown[]>(
  handle: (...args: Args) => Promise<CommandResult> | CommandResult,
): (...args: Args) => Promise<void> {
  return async (...args) => print(await handle(...args));
}

/** Any text may quote a job, a model or a plugin, so this and `note` let none of it steer the terminal. */
export function print({ json, text, failed }: CommandResult): void {
  const output = wantsJson() ? json !== undefined && escapeControlsInJson(stringifyJson(json)) : onlyColours(text);
  if (output) console.log(output);
  if (failed) process.exitCode = 1;
}

/** Progress and warnings go to stderr, where they cannot spoil a pipe. */
export function note(line: string): void {
  console.error(onlyColours(line));
}

export function warn(warnings: string[]): void {
  for (const warning of warnings) note(`warning: ${warning}`);
}
