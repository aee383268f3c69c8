import { mkdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { withTemporaryFolder } from '../../files/trees.ts';
import type { Recipe } from '../../recipes/recipe.ts';
import { type Experiment, writeRecipeLock } from './experiment.ts';

interface Outline {
  project: string;
  name: string;
  recipe: Recipe;
  config: object;
}

/** For a command that submits an ordinary job, and needs no project of the user's. */
export function withTemporaryExperiment<Result>(
  { project, name, recipe, config }: Outline,
  use: (experiment: Experiment) => Promise<Result>,
): Promise<Result> {
  return withTemporaryFolder(tmpdir(), async (root) => {
    const experiment = {
      project: { root, name: project, marker: 'tuneplane.yaml' },
      name,
      dir: join(root, 'experiments', name),
    };
    await mkdir(experiment.dir, { recursive: true });
    await writeFile(join(experiment.dir, 'config.yaml'), stringify(config));
    writeRecipeLock(experiment, recipe);
    return use(experiment);
  });
}
