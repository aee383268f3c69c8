// biome-ignore-all lint/suspicious/noArrayIndexKey: a conversation's turns never change places
import type { ReactNode } from 'react';
import type { StoredEpisode } from '../../src/contract/api/runs.ts';
import type { Step } from '../../src/contract/episode.ts';
import { type ChatMessage, textOf } from '../../src/contract/task.ts';
import { asText, sentence } from '../ui/format.ts';
import { Code } from '../ui/layout.tsx';

export function Prompt({ prompt = [] }: { prompt: StoredEpisode['prompt'] }): ReactNode {
  const messages: ChatMessage[] = typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;
  return messages.map(({ role, content, tool_calls }, index) => (
    <Turn key={index} speaker={sentence(role)} kind={role === 'assistant' ? 'policy' : 'given'}>
      <Said text={textOf(content)} />
      {Boolean(tool_calls) && <Code value={tool_calls} />}
    </Turn>
  ));
}

export function Steps({ episode: { steps, text, truncated } }: { episode: StoredEpisode }): ReactNode {
  if (truncated) return <p className="muted">This rollout was too large to store. Only its outcome is kept.</p>;
  if (steps.length === 0 && !text) return <p className="muted">The policy took no step.</p>;
  // A tool that ends the episode may give the final reply itself.
  const last = steps.at(-1);
  const isReplyShown = !text || (last?.type === 'text' && last.text === text);
  return (
    <>
      {steps.map((step, index) => (
        <StepTurns key={index} step={step} />
      ))}
      {!isReplyShown && (
        <Turn speaker="Final reply" kind="policy">
          <Said text={text} />
        </Turn>
      )}
    </>
  );
}

export function promptText(prompt: StoredEpisode['prompt'] = ''): string {
  return typeof prompt === 'string' ? prompt : textOf(prompt.findLast(({ role }) => role === 'user')?.content);
}

function StepTurns({ step }: { step: Step }): ReactNode {
  if (step.type === 'text')
    return (
      <>
        <Turn speaker="Assistant" kind="policy">
          <Said text={step.text} />
        </Turn>
        <Prompt prompt={step.messages ?? step.response} />
      </>
    );
  const { tool_name, result, error } = step;
  return (
    <>
      {step.turn?.text && (
        <Turn speaker="Assistant" kind="policy">
          <Said text={step.turn.text} />
        </Turn>
      )}
      <Turn speaker="Tool call" kind="tool">
        <pre>
          <b>{tool_name}</b> {asText(step.arguments)}
        </pre>
        <pre className={error ? 'result faults' : 'result'}>
          {error ? `${sentence(error.error_type)}: ${error.message}` : asText(result)}
        </pre>
      </Turn>
      <Prompt prompt={step.messages} />
    </>
  );
}

function Turn({
  speaker,
  kind,
  children,
}: {
  speaker: string;
  kind: 'given' | 'policy' | 'tool';
  children: ReactNode;
}): ReactNode {
  return (
    <div className={`turn ${kind}`}>
      <small>{speaker}</small>
      {children}
    </div>
  );
}

function Said({ text }: { text: string }): ReactNode {
  return text ? <p dir="auto">{text}</p> : <p className="muted">(empty)</p>;
}
