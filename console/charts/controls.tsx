import type { ReactNode } from 'react';
import { useAddress } from '../ui/address.ts';
import { TextField } from '../ui/fields.tsx';
import type { Range } from './drawing.ts';

/** What a chart's x counts. Charts with the same axis zoom together. */
export type Axis = 'step' | 'episode' | 'second';

const MOST_SMOOTHING = 0.98;
const UNZOOMED = Object.fromEntries(
  ['step', 'episode', 'second'].flatMap((axis) => [`${axis}_from`, `${axis}_to`]).map((name) => [name, undefined]),
);

export function useSmoothing(): number {
  return Math.max(0, Math.min(useAddress().number('smoothing') ?? 0, MOST_SMOOTHING));
}

export function useZoom(axis: Axis): [Range, (range: Range) => void] {
  const address = useAddress();
  const zoom = ([from = 0, to = 0]: Range) => {
    const places = to - from > 2 ? 0 : 3;
    const [low, high] = [from, to].map((step) => Number(step.toFixed(places)));
    address.change({ [`${axis}_from`]: low, [`${axis}_to`]: high }, { push: true });
  };
  return [[address.number(`${axis}_from`), address.number(`${axis}_to`)], zoom];
}

/** The fields zoom without a mouse. */
export function ChartControls({ axis, children }: { axis: Axis; children?: ReactNode }): ReactNode {
  const address = useAddress();
  const smoothing = useSmoothing();
  return (
    <div className="toolbar">
      {children}
      <TextField name={`${axis}_from`} label={`From ${axis}`} type="number" />
      <TextField name={`${axis}_to`} label={`To ${axis}`} type="number" />
      <label className="field">
        <span>Smoothing {smoothing > 0 && smoothing.toFixed(2)}</span>
        <input
          type="range"
          max={MOST_SMOOTHING}
          step="0.02"
          value={smoothing}
          onChange={(event) => address.change({ smoothing: Number(event.target.value) || undefined })}
        />
      </label>
      {Object.keys(UNZOOMED).some(address.text) && (
        <button type="button" onClick={() => address.change(UNZOOMED, { push: true })}>
          Reset zoom
        </button>
      )}
    </div>
  );
}
