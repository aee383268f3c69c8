import { type RefObject, type UIEvent, useEffect, useLayoutEffect, useRef } from 'react';
import type { LogWindow } from '../../src/contract/api/browsing.ts';

const NEAR_THE_END_PIXELS = 40;

interface Box {
  ref: RefObject<HTMLDivElement | null>;
  onScroll(event: UIEvent<HTMLDivElement>): void;
}

/** Keeps the right lines in view: the last ones while following, and otherwise those that are being read. */
export function useLogBox(
  log: LogWindow | undefined,
  isFollowing: boolean,
  setIsAtEnd: (isAtEnd: boolean) => void,
): Box {
  const ref = useRef<HTMLDivElement>(null);
  const shown = useRef<{ first: number; height: number; top: number }>(undefined);

  useLayoutEffect(() => {
    const box = ref.current;
    if (!box || !log) return;
    fitToWindow(box);
    const line = box.querySelector<HTMLElement>('.marked');
    if (shown.current && log.first < shown.current.first) box.scrollTop += box.scrollHeight - shown.current.height;
    else if (isFollowing) box.scrollTop = box.scrollHeight;
    else if (!shown.current && line) box.scrollTop = line.offsetTop - box.clientHeight / 2;
    shown.current = { first: log.first, height: box.scrollHeight, top: box.scrollTop };
  }, [log, isFollowing]);

  // A notice that appears above the log pushes it down, just as the job prints its exception.
  const hasText = Boolean(log?.text);
  useEffect(() => {
    const box = ref.current;
    if (!box || !hasText) return;
    let top = topOf(box);
    const refit = () => {
      fitToWindow(box);
      if (isFollowing) box.scrollTop = box.scrollHeight;
      if (isFollowing && topOf(box) > top) box.scrollIntoView({ block: 'nearest' });
      top = topOf(box);
    };
    // Changing a size inside the observer's own callback would be reported as a loop.
    const observer = new ResizeObserver(() => requestAnimationFrame(refit));
    for (const element of [box, box.parentElement]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, [isFollowing, hasText]);

  // Only scrolling up ends following. A box that shrinks or gains lines leaves the end too, and nobody asked for that.
  const onScroll = ({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: UIEvent<HTMLDivElement>) => {
    if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PIXELS) setIsAtEnd(true);
    else if (scrollTop < (shown.current?.top ?? 0)) setIsAtEnd(false);
    if (shown.current) shown.current.top = scrollTop;
  };
  return { ref, onScroll };
}

const topOf = (box: HTMLElement) => Math.round(box.getBoundingClientRect().top + scrollY);

function fitToWindow(box: HTMLElement): void {
  box.style.setProperty('--above', `${topOf(box) + 24}px`);
}
