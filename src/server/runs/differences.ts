import { LRUCache } from 'lru-cache';
import { parse } from 'yaml';
import { soundsSecret } from '../../contract/job-environment.ts';
import type { JobSpec } from '../../contract/job-spec.ts';
import { isJsonObject, stringifyJson } from '../../contract/json.ts';
import { MIB } from '../../contract/limits.ts';
import { formatReference } from '../../contract/reference.ts';
import { servedEnvironments } from '../../contract/run-environment.ts';
import { digestOf, hexOf } from '../../files/digest.ts';

type Settings = Map<string, unknown>;

/** By the text of a config. Parsing a hundred of them would take longer than all the rest of a list. */
const configLeaves = new LRUCache<string, [string, unknown][]>({
  maxSize: 8 * MIB,
  sizeCalculation: (_, text) => text.length + 1,
  // Admission has bounded its aliases already.
  memoMethod: (text) => leavesOf(parse(text, { logLevel: 'silent', merge: true, maxAliasCount: -1 }) ?? {}, []),
});

/**
 * For each run's id, its settings that are not the same in all of these runs of its experiment. A setting is a dotted key
 * of config.yaml, or a flag. One that the run lacks is null.
 */
export function differencesAmong(specs: JobSpec[]): Map<string, Record<string, unknown>> {
  const families = new Map<string, JobSpec[]>();
  for (const spec of specs) {
    const key = JSON.stringify([spec.project, spec.experiment, spec.operation]);
    const family = families.get(key) ?? [];
    families.set(key, family);
    family.push(spec);
  }
  return new Map([...families.values()].flatMap(differencesWithin));
}

function differencesWithin(specs: JobSpec[]): [string, Record<string, unknown>][] {
  const runs = specs.map((spec) => ({ spec, settings: settingsOf(spec) }));
  const varies = (key: string) =>
    new Set(runs.map(({ settings }) => stringifyJson(settings.get(key) ?? null))).size > 1;
  const keys = [...new Set(runs.flatMap(({ settings }) => [...settings.keys()]))].filter(varies);
  const chosen = (settings: Settings) => Object.fromEntries(keys.map((key) => [key, settings.get(key) ?? null]));
  // A package holds config.yaml too, so its digest is news only where nothing else tells two runs apart.
  const variants = (withCode: boolean) =>
    new Set(runs.map(({ spec, settings }) => stringifyJson([chosen(settings), withCode && spec.package_digest]))).size;
  const showsCode = variants(true) > variants(false);
  return runs.map(({ spec, settings }) => [
    spec.run_id,
    { ...chosen(settings), ...(showsCode && { '(code)': short(spec.package_digest) }) },
  ]);
}

function settingsOf(spec: JobSpec): Settings {
  const { lineage, operation, evaluation } = spec;
  const listed = (texts: string[]) => texts.join(' ') || null;
  const variables = Object.entries(spec.env).filter(([name, value]) => !soundsSecret(name, value));
  const served = servedEnvironments(spec);
  const flags = {
    '--profile': spec.resources.profile,
    '--image': spec.containers?.image,
    '--environment':
      served.length > 1 ? listed(served.map((one) => `${formatReference(one)}=${one.weight ?? 1}`)) : null,
    '--tasks': listed(
      served.flatMap(({ selection }) => (selection ? `${selection.count}#${short(digestOf(selection.bits))}` : [])),
    ),
    '--dataset': listed(spec.datasets.map(formatReference)),
    '--volume': listed(spec.volumes.map(formatReference)),
    '(plugins)': listed(spec.plugins.map(formatReference)),
    [operation === 'train' ? '--init-from' : '--run-id']: lineage.input_run_id,
    '--step': lineage.step,
    '--samples': evaluation?.samples,
    '--limit': evaluation?.limit,
  };
  return new Map([
    ...leavesOfConfig(spec),
    ...Object.entries(flags),
    ...variables.map(([name, value]): [string, unknown] => [`$${name}`, value]),
  ]);
}

function leavesOfConfig({ config }: JobSpec): [string, unknown][] {
  try {
    return configLeaves.memo(config);
  } catch {
    // One odd config must not keep its owner, or an administrator, from listing runs.
    return [['(config)', short(digestOf(config))]];
  }
}

function leavesOf(value: unknown, path: string[]): [string, unknown][] {
  if (!isJsonObject(value)) return [[path.join('.'), value]];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

const short = (digest: string) => hexOf(digest).slice(0, 7);
