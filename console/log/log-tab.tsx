import { type ReactNode, useState } from 'react';
import { runPath } from '../../src/client/calls.ts';
import type { RunDetail } from '../../src/contract/api/runs.ts';
import { isFinal } from '../../src/contract/run-state.ts';
import { useAddress } from '../ui/address.ts';
import { TextField } from '../ui/fields.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { LogLine } from './log-line.tsx';
import { LogMatches } from './log-matches.tsx';
import { useLog } from './use-log.ts';
import { useLogBox } from './use-log-box.ts';

export function LogTab({ run }: { run: RunDetail }): ReactNode {
  const address = useAddress();
  const [search, chunk, line] = [address.text('search'), address.whole('chunk'), address.whole('line')];
  const goTo = (to: number | undefined) => () =>
    address.change({ search: undefined, chunk: to, line: undefined }, { push: true });
  return (
    <>
      <search className="toolbar">
        <TextField name="search" label="Search the whole log" resets={['chunk', 'line']} />
        <button type="button" disabled={chunk === 1 && !search} onClick={goTo(1)}>
          Go to the start
        </button>
        <button type="button" disabled={!chunk && !search} onClick={goTo(undefined)}>
          Go to the end
        </button>
        <a className="button" href={runPath(run.run_id, '/logs/text')} download>
          Download
        </a>
      </search>
      {search && !chunk ? (
        <LogMatches run={run} text={search} />
      ) : (
        <LogText key={`${chunk} ${line}`} run={run} chunk={chunk || undefined} marked={line} />
      )}
    </>
  );
}

function LogText({ run, chunk, marked }: { run: RunDetail; chunk?: number; marked?: number }): ReactNode {
  const [isAtEnd, setIsAtEnd] = useState(true);
  const isFollowing = isAtEnd && !chunk;
  const { query, extend } = useLog(run, chunk, isFollowing);
  const box = useLogBox(query.data, isFollowing, setIsAtEnd);

  return (
    <Loaded query={query}>
      {({ text, line, first, more }) =>
        text ? (
          <div
            {...box}
            className="log"
            role="log"
            aria-label="Log"
            aria-live="off"
            // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
            tabIndex={0}
          >
            {first > 1 && (
              <button type="button" className="more" onClick={() => extend('earlier')}>
                Show earlier lines
              </button>
            )}
            {linesOf(text, line).map((one) => (
              <LogLine key={one.number} {...one} isMarked={one.number === marked} />
            ))}
            {more && (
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
