import type { ScalarTag, Tags } from 'yaml';
import { type Document, isCollection, isScalar, parseDocument, Scalar, visit } from 'yaml';
import * as z from 'zod';
import { messageOf, TrainplaneError } from '../contract/errors.ts';
import type { JsonObject } from '../contract/json.ts';
import { MAX_YAML_DEPTH } from '../contract/limits.ts';
import { asRealYaml, parseYamlFile } from '../formats/yaml/file.ts';
import { writtenProblem } from '../formats/yaml/shape.ts';
import { nearestSpelling } from '../text/spelling.ts';
import type { Recipe } from './recipe.ts';

export interface ConfigRequest {
  experiment: string;
  /** The text of config.yaml. */
  config: string;
  /** Each is `key=value`, with dots in the key for nesting, and the value read as YAML. */
  set: string[];
  model?: string;
}

export interface ResolvedConfig {
  /** How messages name the file. */
  name: string;
  text: string;
  values: JsonObject;
  warnings: string[];
}

/** config.yaml as the job will see it. With nothing to set, that is the file to the byte. */
export function resolveConfig(recipe: Recipe, { experiment, config, set, model }: ConfigRequest): ResolvedConfig {
  const name = `experiments/${experiment}/config.yaml`;
  const read = (text: string) => parseYamlFile({ name, bytes: Buffer.from(text), schema: recipe.configSchema });
  const values = read(config);
  if (set.length === 0 && model === undefined) return { name, text: config, values, warnings: [] };

  const document = parseDocument(asRealYaml(config, recipe.configSchema), { customTags: withNumbersAsSpelt });
  const warnings = set.flatMap((assignment) => assign(document, assignment, recipe));
  if (model !== undefined && isCollection(document.get('model', true))) {
    throw new TrainplaneError(
      'invalid_input',
      `--model would replace all that ${name} has under "model". Use --set model.<key>=${model}.`,
    );
  }
  if (model !== undefined) document.set('model', model);
  const text = document.toString({ lineWidth: 0 });
  return { name, text, values: read(text), warnings };
}

function assign(document: Document, assignment: string, recipe: Recipe): string[] {
  const [, key, spelling] = /^([^=.]+(?:\.[^=.]+)*)=(.*)$/s.exec(assignment) ?? [];
  if (!key || spelling === undefined) {
    throw new TrainplaneError('invalid_input', `--set ${assignment}: write key=value, as in --set optimizer.lr=1e-5.`);
  }
  const path = key.split('.');
  if (path.length > MAX_YAML_DEPTH)
    throw new TrainplaneError(
      'too_large',
      `--set ${path[0]}...: this key has over ${MAX_YAML_DEPTH} parts. Flatten it.`,
    );
  const declared = recipe.configSchema instanceof z.ZodObject ? recipe.configSchema.shape[path[0] ?? key] : undefined;
  const isKnown = document.hasIn(path) || key in recipe.parameters || declared !== undefined;
  const parent = document.getIn(path.slice(0, -1), true);
  const siblings = isCollection(parent) ? Object.keys(parent.toJSON()) : [];
  // A command needs no YAML quoting, and what the file has in quotes stays text.
  const present = document.getIn(path, true);
  const takesText = key in recipe.parameters && (declared?.safeParse(spelling).success ?? true);
  const wasText = takesText ? !isCollection(present) : isScalar(present) && Boolean(present.type?.startsWith('QUOTE'));
  try {
    document.setIn(path, wasText ? spelling : readValue(spelling));
  } catch (error) {
    throw new TrainplaneError('invalid_input', `--set ${assignment}: ${messageOf(error)}. Check the key's path.`);
  }
  if (isKnown) return [];
  const nearest = nearestSpelling(path.at(-1) ?? key, siblings);
  return [`--set adds "${key}", which config.yaml does not have.${nearest ? ` Did you mean "${nearest}"?` : ''}`];
}

function readValue(spelling: string): unknown {
  const problem = writtenProblem(spelling);
  if (problem) throw new Error(problem.message.replace(/\.$/, ''));
  const { contents, errors } = parseDocument(spelling);
  const isWhole = !isScalar(contents) || contents.range?.[1] === spelling.trimEnd().length;
  const isBlockCollection = isCollection(contents) && !contents.flow;
  if (errors.length > 0 || !contents || !isWhole || isBlockCollection) return new Scalar(spelling);
  visit(contents, { Scalar: (_, node) => keepFloat(node) });
  return contents;
}

/** PyYAML reads `1e-7` as a string; only `1.0e-7` is a float to it. */
function keepFloat(node: Scalar): void {
  if (typeof node.value !== 'number' || node.format !== 'EXP') return;
  const [mantissa = '', exponent] = node.value.toExponential().split('e');
  node.source = `${mantissa.includes('.') ? mantissa : `${mantissa}.0`}e${exponent}`;
}

/** Left to itself the library would respell numbers, and turn the user's `1.0e-7` into `1e-7`. */
function withNumbersAsSpelt(tags: Tags): Tags {
  const isNumber = (tag: Tags[number]): tag is ScalarTag => typeof tag !== 'string' && /:(int|float)$/.test(tag.tag);
  return tags.map((tag) =>
    isNumber(tag) ? { ...tag, stringify: ({ source, value }) => source ?? String(value) } : tag,
  );
}
