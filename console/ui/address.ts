// A view's state lives in its address, so that it can be linked to and survives a reload.
import { useSearchParams } from 'react-router';

export type Changes = Record<string, string | number | undefined>;

export interface Address {
  text(name: string): string | undefined;
  number(name: string): number | undefined;
  whole(name: string): number | undefined;
  /** An undefined or empty value is removed. With `push`, Back undoes the change. */
  change(changes: Changes, options?: { push: boolean }): void;
}

export function useAddress(): Address {
  const [params, setParams] = useSearchParams();
  const text = (name: string) => params.get(name) || undefined;
  return {
    text,
    number: (name) => (Number.isFinite(Number(text(name))) ? Number(text(name)) : undefined),
    whole: (name) => wholeNumberIn(text(name)),
    // It starts from the browser's own address, which an earlier change may have reached before this has rendered.
    change: (changes, options) =>
      setParams(queryOf({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes }), {
        replace: !options?.push,
        preventScrollReset: true,
        flushSync: true,
      }),
  };
}

export function wholeNumberIn(text: string | undefined): number | undefined {
  const value = Number(text);
  return Number.isSafeInteger(value) && value >= 0 ? value : undefined;
}

export function queryOf(values: Changes): URLSearchParams {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
}
