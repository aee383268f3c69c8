import type { ReactNode } from 'react';
import { score } from '../ui/format.ts';

const [WIDTH, HEIGHT, MARGIN] = [96, 24, 2];

export function Sparkline({ values = [] }: { values?: (number | null)[] }): ReactNode {
  const known = values.filter((value) => value !== null);
  if (known.length < 2) return null;
  // Scaled to its own range alone, a flat and noisy reward would look eventful.
  const [low, high] = [Math.min(0, ...known), Math.max(1, ...known)];
  const path = values.map((value, index) => {
    if (value === null) return '';
    const height = (value - low) / (high - low);
    const x = MARGIN + (index / (values.length - 1)) * (WIDTH - 2 * MARGIN);
    const y = HEIGHT - MARGIN - height * (HEIGHT - 2 * MARGIN);
    return `${typeof values[index - 1] === 'number' ? 'L' : 'M'}${x.toFixed(1)} ${y.toFixed(1)}h0`;
  });
  const label = `Reward from ${score(known[0], 2)} to ${score(known.at(-1), 2)}`;
  return (
    <svg className="sparkline" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={label}>
      <path d={path.join('')} />
    </svg>
  );
}
