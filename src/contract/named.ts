import * as z from 'zod';
import { isJsonObject } from './json.ts';

/** Values by a name that is any text. This is not a `z.record`, which would drop the name `__proto__` in silence. */
export function byName<Value extends z.ZodType>(value: Value): z.ZodType<Record<string, z.output<Value>>> {
  const { $schema: _, ...additionalProperties } = z.toJSONSchema(value);
  return z
    .custom<Record<string, z.output<Value>>>(
      (all) => isJsonObject(all) && Object.values(all).every((one) => value.safeParse(one).success),
    )
    .meta({ type: 'object', additionalProperties });
}
