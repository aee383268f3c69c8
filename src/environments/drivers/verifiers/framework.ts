import { existsSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import * as z from 'zod';
import { TrainplaneError } from '../../../contract/errors.ts';
import { MANIFEST_FILE, pathInFolder } from '../../../contract/manifest.ts';
import { SPLITS } from '../../../contract/operation.ts';
import { type Framework, type Imported, type Packages, SOURCE_KEYS } from '../../sources/framework.ts';
import { apiOf, RELEASES } from './api.ts';

const PROJECT = /^[A-Za-z0-9][\w.-]*(\[[\w,. -]+\])?/;
/** Only its version tells a requirement from a folder, so a misspelt folder never installs a stranger's package. */
const REQUIREMENT = new RegExp(`${PROJECT.source} *([<>]=?|[=~!]=)[\\w.*+!<>=~, -]+$`);
const PYTHON = { atLeast: '3.11', below: '3.14' };

const settings = z.record(z.string(), z.json()).optional();
const taskCount = z.int().positive().max(1_000_000).optional();

const schema = z.strictObject({
  kind: z.literal('verifiers'),
  ...SOURCE_KEYS,
  package: pathInFolder,
  train: settings,
  eval: settings,
  train_tasks: taskCount,
  eval_tasks: taskCount,
  env: settings,
  executes_code: z.boolean().optional(),
});

export const verifiersLibrary: Framework<z.output<typeof schema>> = {
  kind: 'verifiers',
  schema,
  adapter: 'verifiers_env',
  check(source, complain) {
    for (const split of SPLITS)
      if (source[`${split}_tasks`] && !source[split])
        complain('source', `"${split}_tasks" counts the tasks of a split that is not there. Add "${split}: {}".`);
  },
  splitsOf: (source) => SPLITS.filter((split) => source[split]),
  folderOf: ({ package: path }) => (REQUIREMENT.test(path) ? undefined : { key: 'source.package', path }),
  packagesOf: ({ package: named }, dir) => (REQUIREMENT.test(named) ? published(named) : inFolder(named, dir)),
  scoredBy: ({ package: named }) => `verifiers, ${named}`,
  import: (named) => (isFolder(named) ? importFolder(resolve(named)) : importPublished(named)),
};

function published(requirement: string): Packages {
  return {
    python: PYTHON,
    requirements: [requirement, `verifiers>=${RELEASES.legacy},<=${RELEASES.v1}`],
    inspect: { requirement, needs: (unpacked) => [`verifiers==${RELEASES[apiOf(unpacked, requirement)]}`] },
  };
}

function inFolder(path: string, dir: string): Packages {
  if (!isFolder(join(dir, path)))
    throw new TrainplaneError(
      'invalid_input',
      `${MANIFEST_FILE}: source.package names the folder "${path}", which is missing. Correct the path. ` +
        `For a package from PyPI, give a version, as in "${path}>=0".`,
    );
  const lists = ['pyproject.toml', 'requirements.txt'].map((name) => `${path}/${name}`);
  return {
    python: PYTHON,
    requirements: [`verifiers==${RELEASES[apiOf(join(dir, path), path)]}`],
    listedIn: lists.find((list) => existsSync(join(dir, list))),
  };
}

const NOTES = {
  legacy: '"train" and "eval" hold the arguments of load_environment. Remove "eval" if it has no eval_dataset.',
  v1:
    'A task set has no splits of its own. Give "train" the settings that choose its training tasks, and add "eval" ' +
    'with those of the held-out ones, as in {split: test}. Or add "eval: {}" and "eval_tasks: 100" to hold out its first tasks.',
};

function importFolder(from: string): Imported {
  const [name, api] = [basename(from), apiOf(from, from)];
  const splits = api === 'legacy' ? { train: {}, eval: {} } : { train: {} };
  return { name, source: { package: name, ...splits }, copy: { from, to: name }, notes: [NOTES[api]] };
}

function importPublished(named: string): Imported {
  const requirement = [named, `${named}>=0`].find((one) => REQUIREMENT.test(one));
  if (!requirement)
    throw new TrainplaneError(
      'usage',
      `"${named}" is neither a folder nor a package on PyPI, such as "my-env>=1.0". ` +
        'Download one from the Environments Hub first, and name its folder.',
    );
  const notes = [
    `There is no folder "${named}", so the push will install that package from PyPI.`,
    'Give "train" the arguments or settings of its training tasks, and add "eval" with those of the held-out ones.',
  ];
  return { name: named.split(/[^\w.-]/)[0] ?? named, source: { package: requirement, train: {} }, notes };
}

function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}
