// Controls that are bound to a parameter of the address.
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import { useAddress, wholeNumberIn } from './address.ts';
import { Input } from './input.tsx';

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

interface TextFieldProps extends FieldProps {
  placeholder?: string;
  type?: 'search' | 'number';
  /** Read such a parameter with `whole`, which leaves out a value that this field objects to. */
  isWhole?: boolean;
}

export function TextField(props: TextFieldProps): ReactNode {
  const { label, placeholder, type = 'search', isWhole } = props;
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
    <Input
      label={label}
      className={type}
      problem={isWhole && value && wholeNumberIn(value) === undefined ? 'Give a whole number.' : undefined}
      type={type}
      step={isWhole ? 1 : 'any'}
      placeholder={placeholder}
      value={draft ?? value}
      onChange={(event) => setDraft(event.target.value)}
    />
  );
}

interface SelectFieldProps extends FieldProps {
  /** Values with their labels. They are pairs, since an object would put keys such as "3" in an order of its own. */
  options: [value: string, label: string][];
  /** The label of a first option that filters nothing. */
  any?: string;
}

/** Without the parameter, the first option is shown. A value that is none of them is shown as it is. */
export function SelectField(props: SelectFieldProps): ReactNode {
  const [value, setValue] = useParameter(props);
  const options = new Map([...(props.any ? [['', props.any] as const] : []), ...props.options]);
  if (value && !options.has(value)) options.set(value, value);
  return (
    <label className="field">
      <span>{props.label}</span>
      <select value={value || [...options.keys()][0]} onChange={(event) => setValue(event.target.value)}>
        {[...options].map(([option, label]) => (
          <option key={option} value={option}>
            {label}
          </option>
        ))}
      </select>
    </label>
  );
}

export function optionsOf(values: readonly string[], label = (value: string) => value): [string, string][] {
  return values.map((value) => [value, label(value)]);
}
