import { type ReactNode, useLayoutEffect, useRef, useState } from 'react';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { useAddress } from '../ui/address.ts';
import { TextField } from '../ui/fields.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { LogLine } from './log-line.tsx';
import { LogMatches } from './log-matches.tsx';
import { useLog } from './use-log.ts';

const NEAR_THE_END_PIXELS = 40;

export function LogTab({ run }: { run: RunDetail }): ReactNode {
  const address = useAddress();
  const [search, chunk, line] = [address.text('search'), address.number('chunk'), address.number('line')];
  return (
    <>
      <search className="toolbar">
        <TextField name="search" label="Search the whole log" resets={['chunk', 'line']} />
        {chunk && (
          <button
            type="button"
            onClick={() => address.change({ search: undefined, chunk: undefined, line: undefined }, { push: true })}
          >
            Go to the end
          </button>
        )}
      </search>
      {search && !chunk ? (
        <LogMatches runId={run.run_id} text={search} />
      ) : (
        <LogText key={chunk} run={run} chunk={chunk} marked={line} />
      )}
    </>
  );
}

function LogText({ run, chunk, marked }: { run: RunDetail; chunk?: number; marked?: number }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const [isAtEnd, setIsAtEnd] = useState(true);
  const isFollowing = isAtEnd && !chunk;
  const { query, extend } = useLog(run, chunk, isFollowing);
  const log = query.data;

  // It stays at the end while following. Otherwise the same lines stay in view when earlier ones come in above.
  const shown = useRef<{ first: number; height: number }>(undefined);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element || !log) return;
    const line = element.querySelector<HTMLElement>('.marked');
    if (shown.current && log.first < shown.current.first)
      element.scrollTop += element.scrollHeight - shown.current.height;
    else if (isFollowing) element.scrollTop = element.scrollHeight;
    else if (!shown.current && line) element.scrollTop = line.offsetTop - element.clientHeight / 2;
    shown.current = { first: log.first, height: element.scrollHeight };
  }, [log, isFollowing]);

  return (
    <Loaded query={query}>
      {({ text, line, first, more }) =>
        text ? (
          <div
            ref={box}
            className="log"
            role="log"
            aria-label="Log"
            aria-live="off"
            // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
            tabIndex={0}
            onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) =>
              setIsAtEnd(scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PIXELS)
            }
          >
            {first > 1 && (
              <button type="button" className="more" onClick={() => extend('earlier')}>
                Show earlier lines
              </button>
            )}
            {linesOf(text, line).map((one) => (
              <LogLine key={one.number} {...one} isMarked={one.number === marked} />
            ))}
            {!isFollowing && (more || !isFinal(run.state)) && (
              <button type="button" className="more" onClick={() => extend('later')}>
                Show later lines
              </button>
            )}
          </div>
        ) : (
          <Empty title="The log is empty">{!isFinal(run.state) && 'Lines appear here as the job prints them.'}</Empty>
        )
      }
    </Loaded>
  );
}

function linesOf(log: string, firstNumber: number): { text: string; number: number }[] {
  return log
    .replace(/\n$/, '')
    .split('\n')
    .map((text, index) => ({ text, number: firstNumber + index }));
}
