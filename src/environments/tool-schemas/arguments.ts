import type { ParameterSchema } from '../../contract/episode.ts';
import { isJsonObject, type JsonObject } from '../../contract/json.ts';
import { fromJsonText } from '../../contract/tool-arguments.ts';

/** Loaded at the first tool call, so that an environment without tools never pays for ajv. */
let validation: Promise<typeof import('./validator.ts')> | undefined;

/** The arguments as the tool will get them, or a sentence that tells the model what is wrong with them. */
export async function checkArguments(
  schema: ParameterSchema,
  supplied: unknown,
): Promise<{ accepted: JsonObject } | { problem: string }> {
  if (!isJsonObject(supplied)) return { problem: 'The arguments must be an object.' };
  const { properties = {}, required = [] } = schema;
  const missing = required.find((name) => !Object.hasOwn(supplied, name));
  if (missing) return { problem: `The argument "${missing}" is missing.` };

  validation ??= import('./validator.ts');
  const validators = (await validation).validatorsOf(schema);
  const accepted: [string, unknown][] = [];
  for (const [name, raw] of Object.entries(supplied)) {
    const validator = validators.get(name);
    if (!validator && schema.additionalProperties === false) {
      return { problem: `There is no argument "${name}". The arguments are: ${Object.keys(properties).join(', ')}.` };
    }
    let value = raw;
    let mistake = await validator?.check(raw);
    // Models write "3" for 3, and a list or an object as JSON text. The reference server allows that.
    if (mistake && typeof raw === 'string') {
      value = fromJsonText(raw);
      const asParsed = value === raw ? mistake : await validator?.check(value);
      if (!asParsed || mistake.isWrongType) mistake = asParsed;
    }
    if (mistake) return { problem: mistake.message };
    accepted.push([name, value]);
  }
  return { accepted: Object.fromEntries(accepted) };
}
