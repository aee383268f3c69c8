// What else than the model could explain the difference between two scores that may be compared.
import { isDeepStrictEqual } from 'node:util';
import type { EvaluationReport, Sampling } from '../../contract/api/evaluations.ts';
import { stringifyJson } from '../../contract/json.ts';
import { knowsCutOffs } from '../../contract/report-wording.ts';

const QUOTED_CHARACTERS = 60;

export function differencesOf(a: EvaluationReport, b: EvaluationReport): string[] {
  const sides = Object.entries({ A: a, B: b });
  const unknown = sides.filter(([, { sampling }]) => !sampling).map(([name]) => name);
  const cutOff = sides.map(([name, report]) =>
    knowsCutOffs(report) ? `${report.truncated} of ${name}'s ${report.scored}` : `${name} did not say`,
  );
  return [
    ...settingsDifferences(a.sampling, b.sampling),
    unknown.length === 1 &&
      `${unknown[0]} ran a script of its own, so its temperature, token limit and system prompt are not known.`,
    a.part_of !== null && `Both cover only the first ${a.tasks} of the ${a.part_of} tasks.`,
    a.samples !== b.samples && `They differ in attempts at each task: ${a.samples} for A, and ${b.samples} for B.`,
    a.truncated + b.truncated > 0 && `Attempts were cut off at a token limit: ${cutOff.join(', and ')}.`,
    !haveSameImages(a, b) && 'Their workspaces had different images. Each report has the digests.',
  ].filter((warning) => typeof warning === 'string');
}

export function wereRunAlike(a: EvaluationReport, b: EvaluationReport): boolean {
  return settingsDifferences(a.sampling, b.sampling).length === 0 && haveSameImages(a, b);
}

function haveSameImages(...reports: [EvaluationReport, EvaluationReport]): boolean {
  const [a, b] = reports.map(({ images }) => new Set(images.map(({ digest }) => digest)));
  return isDeepStrictEqual(a, b);
}

function settingsDifferences(a: Sampling | null, b: Sampling | null): string[] {
  if (!a || !b) return [];
  const [ofA, ofB] = [a, b].map(({ other, ...named }): Record<string, unknown> => ({ ...named, ...other }));
  return Object.keys({ ...ofA, ...ofB })
    .filter((name) => !isDeepStrictEqual(ofA?.[name] ?? null, ofB?.[name] ?? null))
    .map((name) => `They differ in ${name}: ${quoted(ofA?.[name])} for A, and ${quoted(ofB?.[name])} for B.`);
}

function quoted(value: unknown): string {
  if (value === null || value === undefined) return 'not set';
  const text = stringifyJson(value);
  return text.length > QUOTED_CHARACTERS ? `${text.slice(0, QUOTED_CHARACTERS)}...` : text;
}
