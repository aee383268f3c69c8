import { type RefObject, useEffect, useState } from 'react';

/** Whether the element is on the screen, or a little scrolling away. */
export function useIsNearView(element: RefObject<HTMLElement | null>): boolean {
  const [isNear, setIsNear] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => setIsNear(Boolean(entries.at(-1)?.isIntersecting)), {
      rootMargin: '400px',
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return isNear;
}
