import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import * as z from 'zod';
import { digest } from '../../contract/api/common.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { decodeText } from '../../formats/encoding.ts';
import { readYamlBytes } from '../../formats/yaml/bytes.ts';
import { parseYamlFile } from '../../formats/yaml/file.ts';
import { CORE_VERSION } from '../../installation/installation.ts';
import { identityOf } from '../../recipes/catalog/catalog.ts';
import type { Recipe } from '../../recipes/recipe.ts';
import { suggestion } from '../../text/spelling.ts';
import { experimentNames, findProject, type Project } from './project.ts';

const RECIPE_LOCK = 'recipe.lock.json';
const PLUGIN_LOCK = 'plugins.lock.json';

const recipeLock = z.object({ recipe: z.object({ name: z.string(), digest: z.string() }) });
const pluginLock = z.object({ plugins: z.array(z.object({ ref: z.string(), digest })) });

export type LockedPlugin = z.output<typeof pluginLock>['plugins'][number];

export interface Experiment {
  project: Project;
  name: string;
  dir: string;
}

/** By its name, or by the path of its folder. */
export function findExperiment(nameOrPath: string): Experiment {
  const isPath = /[/\\]|^\.+$/.test(nameOrPath) && existsSync(nameOrPath);
  const project = findProject(isPath ? nameOrPath : undefined);
  const name = basename(resolve(nameOrPath));
  const known = experimentNames(project);
  if (known.includes(name)) return { project, name, dir: join(project.root, 'experiments', name) };
  const advice = known.length > 0 ? suggestion(name, known) : `Create it with "tp new ${name}".`;
  throw new TrainplaneError('not_found', `${project.root} has no experiments/${name}/config.yaml. ${advice}`);
}

export function readConfig({ dir, name }: Experiment): string {
  const file = `experiments/${name}/config.yaml`;
  const bytes = readYamlBytes(join(dir, 'config.yaml'), file);
  if (!bytes) throw new TrainplaneError('not_found', `${file} is not a file. Create it.`);
  return decodeText(bytes, file);
}

export function readRecipeLock(experiment: Experiment): { name: string; digest: string } {
  const lock = readLock(experiment, RECIPE_LOCK, recipeLock);
  if (lock) return lock.recipe;
  const { name } = experiment;
  throw new TrainplaneError(
    'recipe_drift',
    `experiments/${name} has no ${RECIPE_LOCK}. Write one with "tp recipe upgrade ${name} --method custom/custom".`,
  );
}

export function writeRecipeLock({ dir }: Experiment, recipe: Recipe): void {
  const { name, version, digest, framework, framework_version, runtime_id } = identityOf(recipe);
  writeLock(join(dir, RECIPE_LOCK), {
    schema: 'trainplane/recipe-lock/v1',
    created_by: { core_version: CORE_VERSION },
    recipe: { name, version, digest },
    framework: { kind: framework, version: framework_version, runtime_id },
  });
}

export function readPluginLock(experiment: Experiment): LockedPlugin[] {
  return readLock(experiment, PLUGIN_LOCK, pluginLock)?.plugins ?? [];
}

export function writePluginLock({ dir }: Experiment, plugins: LockedPlugin[]): void {
  writeLock(join(dir, PLUGIN_LOCK), { schema: 'trainplane/plugin-lock/v1', plugins });
}

/** JSON is YAML, and this reader names the line of a mistake, such as a merge conflict. */
function readLock<Schema extends z.ZodType>(
  { dir, name }: Experiment,
  file: string,
  schema: Schema,
): z.output<Schema> | undefined {
  const path = join(dir, file);
  return existsSync(path)
    ? parseYamlFile({ name: `experiments/${name}/${file}`, bytes: readFileSync(path), schema })
    : undefined;
}

function writeLock(path: string, content: object): void {
  writeFileSync(path, `${JSON.stringify(content, null, 2)}\n`);
}
