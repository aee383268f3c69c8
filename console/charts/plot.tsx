import { type ReactNode, useEffect, useEffectEvent, useRef } from 'react';
import uPlot from 'uplot';
import { type Drawing, dataOf, drawExtras, optionsOf, type Range } from './drawing.ts';

const DRAG_PIXELS = 6;

interface PlotProps {
  drawing: Drawing;
  /** All that a screen reader gets of it. */
  label: string;
  onHover(step: number | undefined): void;
  onZoom(range: Range): void;
  onPick?(step: number): void;
}

/** It keeps the lines that it was first given, so give it a key that changes with them. */
export function Plot({ drawing, label, onHover, onZoom, onPick }: PlotProps): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const current = useEffectEvent(() => drawing);
  const hover = useEffectEvent(onHover);
  const zoom = useEffectEvent(onZoom);
  const pick = useEffectEvent((step: number) => onPick?.(step));

  useEffect(() => {
    const element = box.current as HTMLDivElement;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const zoomToSelection = (self: uPlot) => {
      const { left, width } = self.select;
      if (width >= DRAG_PIXELS) zoom([self.posToVal(left, 'x'), self.posToVal(left + width, 'x')]);
      self.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    };
    const options: uPlot.Options = {
      ...size(),
      ...optionsOf(() => current()),
      padding: [8, 20, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { setScale: false, dist: DRAG_PIXELS } },
      hooks: {
        draw: [(self) => drawExtras(self, current())],
        setCursor: [({ cursor: { idx }, data }) => hover(typeof idx === 'number' ? data[0][idx] : undefined)],
        setSelect: [zoomToSelection],
      },
    };
    const made = new uPlot(options, dataOf(current()), element);
    let pressedAt = 0;
    made.over.addEventListener('pointerdown', ({ clientX }) => {
      pressedAt = clientX;
    });
    made.over.addEventListener('click', ({ clientX }) => {
      const x = clientX - made.over.getBoundingClientRect().left;
      if (Math.abs(clientX - pressedAt) < DRAG_PIXELS) pick(made.posToVal(x, 'x'));
    });
    const resizes = new ResizeObserver(() => made.setSize(size()));
    resizes.observe(element);
    plot.current = made;
    return () => {
      resizes.disconnect();
      made.destroy();
    };
  }, []);

  useEffect(() => plot.current?.setData(dataOf(drawing)), [drawing]);

  return <div ref={box} className={onPick ? 'plot pickable' : 'plot'} role="img" aria-label={label} />;
}
