import { existsSync, readFileSync } from 'node:fs';
import { basename, join, posix, resolve } from 'node:path';
import * as z from 'zod';
import { TrainplaneError } from '../../../contract/errors.ts';
import { pathInFolder } from '../../../contract/manifest.ts';
import { DEFAULT_SEEDS, PLAY_KEYS, seedCount } from '../../../contract/openenv-play.ts';
import { SPLITS } from '../../../contract/operation.ts';
import { type Framework, type Imported, type Packages, SOURCE_KEYS } from '../../sources/framework.ts';

/** The adapter knows where this release hides a failure behind a reward. */
const RELEASE = '0.10.0';
const OLDEST_MINOR = 10;
const REQUIREMENT_FILES = ['requirements.txt', 'server/requirements.txt'];
/** Not every example in OpenEnv's own repository has the manifest. */
const SIGNS_OF_A_CLASS = ['openenv.yaml', 'server/app.py'];

const schema = z.strictObject({
  kind: z.literal('openenv'),
  ...SOURCE_KEYS,
  ...PLAY_KEYS,
  path: pathInFolder,
  entry: z
    .string()
    .regex(/^[\w.-]+:\w+$/, 'write a module and a class, as in "server.game:Game".')
    .optional(),
  train: seedCount.optional(),
  eval: seedCount.optional(),
  executes_code: z.boolean().optional(),
  logged_errors: z.enum(['fault', 'ignore']).optional(),
});

export const openEnv: Framework<z.output<typeof schema>> = {
  kind: 'openenv',
  schema,
  adapter: 'openenv_class',
  splitsOf: (source) => SPLITS.filter((split) => source[split]),
  folderOf: ({ path }) => ({ key: 'source.path', path }),
  packagesOf: ({ path }, dir) => packagesOf(dir, path),
  scoredBy: ({ path, entry }) => `OpenEnv ${RELEASE}, ${entry ?? posix.basename(path)}`,
  import: importFolder,
};

function packagesOf(dir: string, path: string): Packages {
  const has = (file: string) => existsSync(join(dir, path, file));
  const project = has('pyproject.toml') ? readFileSync(join(dir, path, 'pyproject.toml'), 'utf8') : '';
  // A pyproject.toml may hold only the settings of a linter.
  const list = /^\[project\]/m.test(project) ? 'pyproject.toml' : REQUIREMENT_FILES.find(has);
  const oldest = Number(project.match(/^requires-python\s*=.*?(?:>=|~=|==)\s*3\.(\d+)/m)?.[1] ?? 0);
  return {
    python: { atLeast: `3.${Math.max(oldest, OLDEST_MINOR)}`, below: '3.15' },
    requirements: [`openenv==${RELEASE}`],
    listedIn: list && posix.join(path, list),
    // Most folders ask for the package by its former name, which would be installed over this release's files.
    overrides: [`openenv==${RELEASE}`, "openenv-core ; sys_platform == 'never'"],
  };
}

function importFolder(from: string): Imported {
  if (!SIGNS_OF_A_CLASS.some((file) => existsSync(join(from, file))))
    throw new TrainplaneError(
      'invalid_input',
      `${from} has neither ${SIGNS_OF_A_CLASS.join(' nor ')}. Give the folder of one OpenEnv environment.`,
    );
  const name = basename(resolve(from));
  // Its modules are imported through the folder's name, in which a dot would start another package.
  const path = name.replaceAll('.', '_');
  return {
    name,
    source: { path, ...DEFAULT_SEEDS, reward: 'last' },
    copy: { from, to: path },
    notes: ['An episode gets the reward of its last step. If the class pays step by step, set "reward: sum".'],
  };
}
