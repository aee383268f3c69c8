import { type ComponentProps, type ReactNode, useId } from 'react';

/** A labelled input. What is wrong with its value is said below it. */
export function Input({
  label,
  problem,
  className,
  ...input
}: ComponentProps<'input'> & { label: string; problem?: string }): ReactNode {
  const id = useId();
  return (
    <div className={`field ${className}`}>
      <label htmlFor={id}>{label}</label>
      <input id={id} aria-invalid={Boolean(problem)} aria-describedby={problem && `${id}-problem`} {...input} />
      {problem && (
        <small id={`${id}-problem`} role="alert">
          {problem}
        </small>
      )}
    </div>
  );
}
