// biome-ignore-all lint/suspicious/noArrayIndexKey: a conversation's turns never change places
import type { ReactNode } from 'react';
import type { StoredEpisode } from '../../src/contract/api/runs.ts';
import type { Step, ToolStep } from '../../src/contract/episode.ts';
import { isCutOff } from '../../src/contract/generation.ts';
import { type ChatMessage, textOf } from '../../src/contract/task.ts';
import { asText, sentence } from '../ui/format.ts';
import { Code, Value } from '../ui/layout.tsx';
import { fitsTerminal, isInWorkspace, TerminalCall } from './terminal.tsx';
import { Message } from './text/message.tsx';

export function Prompt({ prompt = [] }: { prompt: StoredEpisode['prompt'] }): ReactNode {
  const messages: ChatMessage[] = typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;
  return messages.map(({ role, content, tool_calls }, index) => (
    <Message
      key={index}
      speaker={sentence(role)}
      kind={role === 'assistant' ? 'policy' : 'given'}
      text={textOf(content)}
    >
      {Boolean(tool_calls) && <Code value={tool_calls} />}
    </Message>
  ));
}

export function Steps({ episode }: { episode: StoredEpisode }): ReactNode {
  const { steps, text, truncated, abridged, reasoning, finish } = episode;
  if (truncated) return <p className="muted">This rollout was too large to store. Only its outcome is kept.</p>;
  // A tool that ends the episode may give the final reply itself.
  const last = steps.at(-1);
  const isReplyShown = !text || (last?.type === 'text' && last.text === text);
  const isTerminal = isInWorkspace(episode);
  return (
    <>
      {steps.length === 0 && !text && <p className="muted">The policy took no step.</p>}
      {abridged && (
        <p className="muted">This rollout was too large to store with its reasoning. Its steps are whole.</p>
      )}
      {steps.map((step, index) => (
        <StepTurns key={index} step={step} reasoning={reasoning?.[index]} isTerminal={isTerminal} />
      ))}
      {!isReplyShown && <Message speaker="Final reply" kind="policy" text={text} />}
      {isCutOff({ steps: [], finish }) && <p className="cut-off">The episode was cut off here, at a token limit.</p>}
    </>
  );
}

export function promptText(prompt: StoredEpisode['prompt'] = ''): string {
  return typeof prompt === 'string' ? prompt : textOf(prompt.findLast(({ role }) => role === 'user')?.content);
}

function StepTurns({
  step,
  reasoning,
  isTerminal,
}: {
  step: Step;
  reasoning?: string;
  isTerminal: boolean;
}): ReactNode {
  const text = step.type === 'text' ? step.text : step.turn?.text;
  return (
    <>
      {(step.type === 'text' || text || reasoning) && (
        <Message speaker="Assistant" kind="policy" text={text ?? ''} reasoning={reasoning} />
      )}
      {step.type === 'call_tool' &&
        (isTerminal && fitsTerminal(step) ? <TerminalCall step={step} /> : <ToolCall step={step} />)}
      {isCutOff({ steps: [step] }) && <p className="cut-off">This turn was cut off at a token limit.</p>}
      <Prompt prompt={step.messages ?? (step.type === 'text' ? step.response : undefined)} />
    </>
  );
}

function ToolCall({ step: { tool_name, arguments: given, result, error } }: { step: ToolStep }): ReactNode {
  return (
    <div className="turn tool">
      <small>Tool call</small>
      <pre>
        <b>{tool_name}</b> {asText(given)}
      </pre>
      <pre className={error ? 'result faults' : 'result'}>
        {error ? `${sentence(error.error_type)}: ${error.message}` : <Value of={result} />}
      </pre>
    </div>
  );
}
