import type { MetricPoint } from '../../contract/api/runs.ts';
import { round } from './layout.ts';

const HEIGHT = 8;
const LABEL_WIDTH = 11;
const BARS = '▁▂▃▄▅▆▇█';

export function terminalWidth(): number {
  return Math.min(process.stdout.columns || 80, 120);
}

/** A curve in one line, from its lowest value to its highest. */
export function sparkline(values: number[]): string {
  const [low, high] = extent(values);
  return values.map((value) => BARS[scale(value, low, high, BARS.length)]).join('');
}

/** A curve in text. Each column spans the lowest to the highest value in it, so no spike is lost. */
export function chart(points: Pick<MetricPoint, 'step' | 'value'>[], columns: number): string {
  const width = Math.max(10, columns - LABEL_WIDTH - 2);
  const finite = points.flatMap(({ step, value }) => (typeof value === 'number' ? [{ step, value }] : []));
  const [firstStep, lastStep] = extent(points.map(({ step }) => step));
  const [low, high] = extent(finite.map(({ value }) => value));
  const columnOf = (step: number) => scale(step, firstStep, lastStep, width);

  const spans = new Map<number, [number, number]>();
  for (const { step, value } of finite) {
    const row = scale(value, low, high, HEIGHT);
    spans.set(columnOf(step), extent([row, ...(spans.get(columnOf(step)) ?? [])]));
  }
  const line = (label: string, markAt: (column: number) => string) =>
    `${label.padStart(LABEL_WIDTH)} │${Array.from({ length: width }, (_, column) => markAt(column)).join('')}`.trimEnd();
  const height = finite.length === 0 ? 0 : low === high ? 1 : HEIGHT;
  const lines = Array.from({ length: height }, (_, index) => {
    const row = height - 1 - index;
    return line(index === 0 ? round(high) : row === 0 ? round(low) : '', (column) => {
      const [bottom, top] = spans.get(column) ?? [-1, -1];
      return bottom <= row && row <= top ? '•' : ' ';
    });
  });

  for (const special of ['NaN', 'Infinity', '-Infinity']) {
    const marked = new Set(points.filter(({ value }) => value === special).map(({ step }) => columnOf(step)));
    if (marked.size > 0) lines.unshift(line(special, (column) => (marked.has(column) ? '×' : ' ')));
  }
  const margin = ' '.repeat(LABEL_WIDTH + 1);
  const axis = `${firstStep}`.padEnd(width - `${lastStep}`.length) + lastStep;
  return [...lines, `${margin}└${'─'.repeat(width)}`, `${margin} ${axis}`].join('\n');
}

function extent(values: number[]): [number, number] {
  return [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function scale(value: number, low: number, high: number, cells: number): number {
  return high === low ? 0 : Math.round(((value / 2 - low / 2) / (high / 2 - low / 2)) * (cells - 1));
}
