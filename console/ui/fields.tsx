// Controls that are bound to a parameter of the address.
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import { useAddress } from './address.ts';

const TYPING_PAUSE_MS = 250;

interface FieldProps {
  name: string;
  label: string;
  /** Parameters that a change makes stale, such as the page. */
  resets?: string[];
}

function useParameter({ name, resets = [] }: FieldProps): [string, (value: string) => void] {
  const address = useAddress();
  const stale = Object.fromEntries(resets.map((other) => [other, undefined]));
  return [address.text(name) ?? '', (value) => address.change({ ...stale, [name]: value })];
}

export function TextField(props: FieldProps & { placeholder?: string; type?: 'search' | 'number' }): ReactNode {
  const { label, placeholder, type = 'search' } = props;
  const [value, setValue] = useParameter(props);
  const [draft, setDraft] = useState<string>();
  const commit = useEffectEvent((typed: string) => {
    setValue(typed);
    setDraft(undefined);
  });
  useEffect(() => {
    if (draft === undefined) return;
    const timer = setTimeout(() => commit(draft), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [draft]);
  return (
    <label className={`field ${type}`}>
      <span>{label}</span>
      <input
        type={type}
        step="any"
        placeholder={placeholder}
        value={draft ?? value}
        onChange={(event) => setDraft(event.target.value)}
      />
    </label>
  );
}

/** `options` maps values to their labels. Without the parameter, the first is shown. */
export function SelectField(props: FieldProps & { options: Record<string, string> }): ReactNode {
  const [value, setValue] = useParameter(props);
  return (
    <label className="field">
      <span>{props.label}</span>
      <select value={value || Object.keys(props.options)[0]} onChange={(event) => setValue(event.target.value)}>
        {Object.entries(props.options).map(([option, label]) => (
          <option key={option} value={option}>
            {label}
          </option>
        ))}
      </select>
    </label>
  );
}

export function optionsOf(values: readonly string[], label = (value: string) => value): Record<string, string> {
  return Object.fromEntries(values.map((value) => [value, label(value)]));
}
