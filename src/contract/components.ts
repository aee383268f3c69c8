import * as z from 'zod';

/** Named parts of a reward, such as `{format: 1, correct: 0}`. A name is any text. */
export type Components = Record<string, number>;

/** This is not a `z.record`, which would drop the name `__proto__` in silence. */
export const componentsSchema = z
  .custom<Components>(isComponents, 'Expected an object of finite numbers')
  .meta({ type: 'object', additionalProperties: { type: 'number' } });

function isComponents(value: unknown): boolean {
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && Object.values(value).every(Number.isFinite)
  );
}
