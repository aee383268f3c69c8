// Compiles a parameter's schema with ajv. A schema that ajv refuses never keeps a tool from being called.
import { Ajv, type Options, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { ParameterSchema } from '../../contract/episode.ts';
import { isJsonObject } from '../../contract/json.ts';
import { withoutBigIntegers } from './big-integers.ts';
import { EQUALITY_KEYWORDS } from './equality.ts';

const JSON_TYPES = ['string', 'number', 'integer', 'boolean', 'null', 'array', 'object'];

const OPTIONS: Options = {
  strict: false,
  strictNumbers: true,
  // Compiling the meta-schema would cost more than all the tools do, and ajv still refuses a malformed keyword.
  meta: false,
  validateSchema: false,
  validateFormats: false,
  ownProperties: true,
  // Dividing 0.3 by 0.1 gives no whole number in floating point.
  multipleOfPrecision: 9,
  verbose: true,
  logger: false,
};

export interface Compiled {
  validate: ValidateFunction;
  problems: string[];
}

export function compileParameter(schema: ParameterSchema): Compiled {
  let refusal: unknown;
  // Draft 7 writes a tuple as a list of `items`, which later drafts refuse.
  for (const dialect of [Ajv2020, Ajv]) {
    try {
      return compile(dialect, schema);
    } catch (error) {
      refusal ??= error;
    }
  }
  const reason = refusal instanceof Error ? refusal.message : String(refusal);
  const problem = `its schema is not valid JSON Schema (${reason}), so only its type, enum and items are checked. Correct the schema.`;
  return { validate: compile(Ajv2020, basicsOf(schema)).validate, problems: [problem] };
}

function compile(dialect: typeof Ajv | typeof Ajv2020, schema: ParameterSchema): Compiled {
  const problems = new Set<string>();
  const regExp = Object.assign((pattern: string) => matcherOf(pattern, problems), { code: 'matcherOf' });
  const ajv = new dialect({ ...OPTIONS, code: { regExp } });
  for (const definition of EQUALITY_KEYWORDS) ajv.removeKeyword(definition.keyword).addKeyword(definition);
  const validate = ajv.compile(withoutBigIntegers({ ...schema, $async: undefined }) as object);
  // A schema that is nothing but a reference to itself compiles, and then overflows the stack.
  validate(null);
  return { validate, problems: [...problems] };
}

function matcherOf(pattern: string, problems: Set<string>): RegExp {
  // Many patterns escape a character, such as `\-`, in a way that Unicode mode refuses.
  for (const flags of ['u', '']) {
    try {
      return new RegExp(pattern, flags);
    } catch {}
  }
  problems.add(`the pattern ${pattern} is not a JavaScript regular expression, as JSON Schema requires. Rewrite it.`);
  return /(?:)/;
}

function basicsOf({ type, enum: options, items }: ParameterSchema): ParameterSchema {
  const types = [type].flat().filter((one): one is string => JSON_TYPES.includes(String(one)));
  return {
    type: types.length > 0 ? types : undefined,
    enum: Array.isArray(options) ? options : undefined,
    items: isJsonObject(items) ? basicsOf(items) : undefined,
  };
}
