import { type ReactNode, useLayoutEffect, useState } from 'react';

/** The system's choice holds until this is pressed. */
export function ThemeButton(): ReactNode {
  const [theme, setTheme] = useState(() => localStorage.getItem('theme'));
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme ?? '';
  }, [theme]);
  const toggle = () => {
    const isDark = theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    localStorage.setItem('theme', isDark ? 'light' : 'dark');
    setTheme(localStorage.getItem('theme'));
  };
  return (
    <button type="button" className="quiet" aria-label="Switch between light and dark" onClick={toggle}>
      <svg viewBox="0 0 16 16" width="16" height="16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" strokeWidth="1.5" />
        <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
      </svg>
    </button>
  );
}
