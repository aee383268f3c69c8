import type { ReactNode } from 'react';
import type { HeldOut } from '../../src/contract/api/evaluations.ts';
import { Badge } from '../ui/layout.tsx';

type Range = [number, number];

const HELD_OUT = {
  clean: ['good', 'Held out'],
  contaminated: ['bad', 'Contaminated'],
  unknown: ['warn', 'Held out: unknown'],
} as const;

export function HeldOutBadge({ status }: { status: HeldOut['held_out'] }): ReactNode {
  const [tone, label] = HELD_OUT[status];
  return <Badge tone={tone}>{label}</Badge>;
}

/** It only repeats numbers that stand beside it. With no `value`, the interval is bounds and is drawn faintly. */
export function IntervalBar({
  value,
  interval,
  scale,
  zero,
}: {
  value: number | null;
  interval: Range;
  scale: Range;
  zero?: boolean;
}): ReactNode {
  const [start, end] = [Math.min(scale[0], interval[0]), Math.max(scale[1], interval[1])];
  const share = (at: number) => (end > start ? (100 * (at - start)) / (end - start) : 50);
  return (
    <span className={value === null ? 'interval unsure' : 'interval'} aria-hidden="true">
      {zero && <i className="zero" style={{ left: `${share(0)}%` }} />}
      <i className="range" style={{ left: `${share(interval[0])}%`, right: `${100 - share(interval[1])}%` }} />
      {value !== null && <i className="point" style={{ left: `${share(value)}%` }} />}
    </span>
  );
}
