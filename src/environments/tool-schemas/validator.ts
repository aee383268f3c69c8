// Validates a tool's arguments against their schemas, at every depth.
import type { ParameterSchema } from '../../contract/episode.ts';
import { stringifyJson } from '../../contract/json.ts';
import { withoutBigIntegers } from './big-integers.ts';
import { compileParameter } from './compile.ts';
import { explain, type Mistake } from './mistakes.ts';
import { OUT_OF_TIME, withinTimeLimit } from './time-limit.ts';

/** Only these keywords can make validation take longer than reading the value did. */
const COSTLY = /"(pattern|patternProperties|uniqueItems|contains|\$ref|\$dynamicRef|\$recursiveRef)":/;

export interface ParameterValidator {
  check(value: unknown): Promise<Mistake | undefined>;
  /** The parts of the schema that are not enforced, each with its fix. */
  problems: string[];
}

const compiled = new WeakMap<ParameterSchema, Map<string, ParameterValidator>>();

/** A validator for each of a tool's parameters. They are compiled once for each tool. */
export function validatorsOf(tool: ParameterSchema): Map<string, ParameterValidator> {
  let validators = compiled.get(tool);
  if (!validators) {
    const parameters = Object.entries(tool.properties ?? {});
    validators = new Map(parameters.map(([name, schema]) => [name, validatorOf(name, schema, tool.$defs)]));
    compiled.set(tool, validators);
  }
  return validators;
}

function validatorOf(name: string, schema: ParameterSchema, $defs: unknown): ParameterValidator {
  const { validate, problems } = compileParameter({ $defs, ...schema });
  const isCostly = COSTLY.test(stringifyJson(schema));
  const advice = schema.pattern
    ? `Send a shorter value that matches the pattern ${schema.pattern}.`
    : "Send a shorter or flatter value that fits the tool's schema.";
  const tooSlow = { message: `The argument "${name}" takes too long to check. ${advice}`, isWrongType: false };

  async function check(value: unknown): Promise<Mistake | undefined> {
    // The value has a parent, through which a keyword can look up a big integer's exact digits.
    const parentData = withoutBigIntegers([value]) as unknown[];
    const context = { instancePath: '', parentData, parentDataProperty: 0, rootData: parentData, dynamicAnchors: {} };
    const run = () => (validate(parentData[0], context) ? undefined : explain(name, value, validate.errors ?? []));
    const outcome = isCostly ? await withinTimeLimit(run) : run();
    return outcome === OUT_OF_TIME ? tooSlow : outcome;
  }
  return { check, problems };
}
