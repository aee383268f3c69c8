// The policy's tools, and the words in which they answer.

import { isUtf8 } from 'node:buffer';
import { constants } from 'node:os';
import { posix } from 'node:path';
import type { ToolDescription } from '../../contract/episode.ts';
import type { JsonObject } from '../../contract/json.ts';
import { MIB } from '../../contract/limits.ts';
import type { WorkspaceLimits } from '../../contract/workspace.ts';
import { formatBytes } from '../../text/sizes.ts';
import { type StopCause, WorkspaceError } from '../../workspaces/errors.ts';
import { FLOOD_BYTES } from '../../workspaces/shell.ts';
import type { ShellResult, Workspace } from '../../workspaces/workspace.ts';

const MAX_FILE_BYTES = 8 * MIB;

const text = (description: string) => ({ type: 'string', description });
const line = (description: string) => ({ type: 'integer', minimum: 1, description });
const PATH = text("The file's path, absolute or from the shell's current folder.");

function tool(name: string, description: string, required: JsonObject, optional: JsonObject = {}): ToolDescription {
  const properties = { ...required, ...optional } as ToolDescription['input_schema']['properties'];
  const input_schema = { type: 'object', properties, required: Object.keys(required), additionalProperties: false };
  return { name, description, input_schema };
}

export const WORKSPACE_TOOLS: ToolDescription[] = [
  tool(
    'bash',
    'Runs a command in a bash shell, and gives what it prints. The current folder, variables and background processes ' +
      'last between calls. Commands get no input, so do not start interactive programs.',
    { command: text('The command. It may have several lines.') },
  ),
  tool(
    'read_file',
    'Gives the text of a file.',
    { path: PATH },
    { start_line: line('The first line to give. Lines count from 1.'), end_line: line('The last line to give.') },
  ),
  tool('write_file', 'Creates a file, or replaces all of it. Missing folders are created.', {
    path: PATH,
    content: text('The whole text of the file.'),
  }),
  tool('edit_file', 'Replaces one piece of text in a file.', {
    path: PATH,
    old_text: text('The text to replace, exactly as the file has it. It must be there exactly once.'),
    new_text: text('What to put in its place.'),
  }),
];

export interface Said {
  text: string;
  /** The episode cannot go on. */
  done?: boolean;
}

/** `given` has been checked against the tool's schema. The policy's mistakes throw `WorkspaceError`. */
export async function useTool(
  workspace: Workspace,
  name: string,
  given: JsonObject,
  limits: WorkspaceLimits,
): Promise<Said> {
  if (name === 'bash') return bash(workspace, String(given.command), limits);
  const path = posix.resolve(workspace.cwd, String(given.path));
  if (name === 'write_file') {
    await workspace.write(path, String(given.content));
    return { text: `Wrote ${path}.` };
  }
  const content = await workspace.read(path, MAX_FILE_BYTES);
  if (!isUtf8(content) || content.includes(0)) throw new WorkspaceError(`${path} is not UTF-8 text. Use bash on it.`);
  if (name === 'read_file')
    return {
      text: linesOf(String(content), Number(given.start_line ?? 1), Number(given.end_line ?? Infinity), limits),
    };
  await workspace.write(path, replaced(String(content), String(given.old_text), String(given.new_text)));
  return { text: `Edited ${path}.` };
}

async function bash(workspace: Workspace, command: string, limits: WorkspaceLimits): Promise<Said> {
  if (command.includes('\0')) throw new WorkspaceError('A command cannot have a NUL in it.');
  const result = await workspace.bash(command, 1000 * limits.command_s, limits.output_bytes);
  const notes = notesOn(result, limits).map((note) => `[${note}]`);
  const parts = notes.length > 0 ? [result.output.replace(/\n$/, ''), ...notes] : [result.output || '[no output]'];
  return { text: parts.filter(Boolean).join('\n'), done: result.isRuined };
}

function notesOn(result: ShellResult, limits: WorkspaceLimits): string[] {
  const { exitCode, stoppedFor, restartedFor, isShellGone, isRuined } = result;
  if (isRuined) return ['The workspace can no longer run commands, so the episode ends here.'];
  const causes: Record<StopCause, string> = {
    memory: `it used over ${formatBytes(limits.memory_bytes)} of memory`,
    disk: `it used over ${formatBytes(limits.disk_bytes)} of disk. Remove some files`,
    processes: `it had over ${limits.processes} processes and threads`,
    exit: 'it stopped answering',
  };
  const [signal] = Object.entries(constants.signals).find(([, number]) => 128 + number === exitCode) ?? [];
  const kept = 'Files are kept, and variables are not.';
  return [
    stoppedFor === 'time' &&
      `The command was stopped after ${Number(limits.command_s.toFixed(1))} s. Run long work in the background.`,
    stoppedFor === 'output' && `The command was stopped after printing ${formatBytes(FLOOD_BYTES)}.`,
    exitCode ? `exit code ${exitCode}${signal ? `, as after ${signal}` : ''}` : false,
    restartedFor && `Every process of the workspace was ended, because ${causes[restartedFor]}. ${kept}`,
    isShellGone && !restartedFor && `The shell has ended, and the next command gets a new one. ${kept}`,
  ].filter((note) => typeof note === 'string');
}

function linesOf(content: string, first: number, last: number, { output_bytes: room }: WorkspaceLimits): string {
  if (!content) return '[the file is empty]';
  // Splitting a file of millions of short lines would hold up every episode.
  let [count, start, end] = [0, 0, content.length];
  for (let at = 0; at < content.length; at = content.indexOf('\n', at) + 1 || content.length) {
    if (++count === first) start = at;
    if (count === last + 1) end = at;
  }
  if (first > Math.min(last, count))
    throw new WorkspaceError(`There are no such lines. The file has lines 1 to ${count}.`);
  const wanted = content.slice(start, end);
  if (wanted.length <= room) return wanted;
  const shown = wanted.slice(0, wanted.lastIndexOf('\n', room - 1) + 1);
  if (!shown) return `${wanted.slice(0, room)}\n[Line ${first} is cut here.]`;
  return `${shown}[The file has ${count} lines. Go on with start_line ${first + shown.split('\n').length - 1}.]`;
}

function replaced(content: string, old: string, now: string): string {
  const start = old ? content.indexOf(old) : -1;
  if (start < 0) throw new WorkspaceError('The file does not have old_text. Read it, and copy the text exactly.');
  if (content.includes(old, start + 1))
    throw new WorkspaceError('The file has old_text more than once. Give more of the text around it.');
  return content.slice(0, start) + now + content.slice(start + old.length);
}
