import { type ReactNode, useEffect, useRef, useState } from 'react';
import { useIsNearView } from '../../ui/use-is-near-view.ts';
import { isPlainTex } from './plain-tex.ts';

/** It shows its source until it is drawn, and for good if it cannot be. Give it a key that changes with its source. */
export function Formula({
  source,
  tex,
  isDisplay = false,
}: {
  source: string;
  tex: string;
  isDisplay?: boolean;
}): ReactNode {
  const [whole, drawing] = [useRef<HTMLSpanElement>(null), useRef<HTMLSpanElement>(null)];
  const [isDrawn, setIsDrawn] = useState<boolean>();
  // A long rollout may have thousands, so only those in view are drawn.
  const isDue = useIsNearView(whole) && isDrawn === undefined;
  useEffect(() => {
    if (!isDue || !isPlainTex(tex)) return;
    import('./draw-maths.ts').then(
      ({ drawMaths }) => {
        const math = drawMaths(tex, isDisplay);
        if (math) drawing.current?.replaceChildren(math);
        setIsDrawn(math !== undefined);
      },
      () => setIsDrawn(false),
    );
  }, [isDue, tex, isDisplay, drawing]);
  return (
    <span ref={whole}>
      {!isDrawn && source}
      <span ref={drawing} className={isDrawn ? `formula${isDisplay ? ' display' : ''}` : undefined} title={source} />
    </span>
  );
}
