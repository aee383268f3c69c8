// A workspace's tool calls, as a terminal would show them.
import type { ReactNode } from 'react';
import type { StoredEpisode } from '../../src/contract/api/runs.ts';
import type { ToolStep } from '../../src/contract/episode.ts';
import { isJsonObject } from '../../src/contract/json.ts';
import { withoutColour } from '../../src/text/terminal.ts';
import { asText, sentence } from '../ui/format.ts';
import { Badge } from '../ui/layout.tsx';
import { Diff, linesOfEdit } from './diff.tsx';

const PARAMETERS = new Map([
  ['bash', ['command']],
  ['read_file', ['path', 'start_line', 'end_line']],
  ['write_file', ['path', 'content']],
  ['edit_file', ['path', 'old_text', 'new_text']],
]);

/** An episode that faulted has no record of its workspace, but in training it still has its tools. */
export function isInWorkspace({ workspace, tools }: StoredEpisode): boolean {
  return Boolean(workspace) || tools?.map(({ name }) => name).join() === [...PARAMETERS.keys()].join();
}

/** A malformed call is better read as it was made. */
export function fitsTerminal({ tool_name, arguments: given, error }: ToolStep): boolean {
  const known = PARAMETERS.get(tool_name);
  return (
    error?.error_type !== 'invalid_args' &&
    isJsonObject(given) &&
    Object.keys(given).every((name) => known?.includes(name)) &&
    Boolean(known)
  );
}

export function TerminalCall({
  step: { tool_name: tool, arguments: given, result, error },
}: {
  step: ToolStep;
}): ReactNode {
  const {
    command,
    path,
    start_line,
    end_line,
    content,
    old_text,
    new_text = content,
  }: Record<string, unknown> = Object(given);
  const output = result === undefined ? '' : asText(result);
  const range = (start_line ?? end_line) === undefined ? '' : `, lines ${start_line ?? 1} to ${end_line ?? 'the end'}`;
  const edit = [...linesOfEdit('removed', asText(old_text ?? '')), ...linesOfEdit('added', asText(new_text ?? ''))];
  return (
    <div className="terminal">
      <div className="call">
        {tool === 'bash' ? (
          <pre className="typed">{asText(command)}</pre>
        ) : (
          <pre>
            <span className="muted">{tool}</span> {asText(path) + range}
          </pre>
        )}
        {error ? <Badge tone="warn">failed</Badge> : result === undefined && <Badge>no result</Badge>}
      </div>
      {edit.length > 0 && <Diff lines={edit} />}
      <pre className="output">{error ? `${sentence(error.error_type)}: ${error.message}` : withoutColour(output)}</pre>
    </div>
  );
}
