import { basename, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { EXPERIMENT_NAME } from '../../contract/api/submission.ts';
import { TrainplaneError } from '../../contract/errors.ts';
import { findRecipe, identityOf, lockedRecipe, RECIPES } from '../../recipes/catalog/catalog.ts';
import { resolveConfig } from '../../recipes/config.ts';
import { repeated } from '../input/options.ts';
import { count, facts, table } from '../output/layout.ts';
import { action, type CommandResult, warn } from '../output/result.ts';
import { findExperiment, readConfig, readPluginLock, readRecipeLock, writeRecipeLock } from '../project/experiment.ts';
import { listPackage } from '../project/package.ts';
import { experimentNames, findProject } from '../project/project.ts';
import { scaffoldProject, writeNewFiles } from '../project/scaffold.ts';

export function register(program: Command): void {
  program
    .command('init')
    .description('make a folder a project')
    .argument('[dir]', 'where', '.')
    .option('--name <name>', "the project's name; by default, the folder's")
    .option('-y, --yes', 'ask nothing, which is also the default')
    .action(action(init));
  program
    .command('new <experiment>')
    .description('add an experiment to this project')
    .option('--method <method>', 'one of "tp methods"', 'custom/custom')
    .action(action(create));
  program.command('ls').description("list this project's experiments").action(action(list));
  program.command('methods [method]').description('list the training methods, or describe one').action(action(methods));
  program
    .command('validate <experiment>')
    .description('check an experiment and its package, with no server')
    .option('--set <key=value>', 'check it with this change to config.yaml', repeated)
    .action(action(validate));
  program
    .command('recipe')
    .description("manage an experiment's lock on its method")
    .command('upgrade <experiment>')
    .description("lock an experiment to this release's build of its method")
    .option('--method <method>', 'the method, if the lock is missing or is to name another')
    .action(action(upgrade));
}

function init(dir: string, options: { name?: string }): CommandResult {
  const root = resolve(dir);
  const name = options.name ?? basename(root);
  scaffoldProject(root, name);
  return { json: { name, dir: root }, text: `Created the project ${name}. In ${root}, run "tp new my-agent".` };
}

function create(name: string, { method }: { method: string }): CommandResult {
  if (!EXPERIMENT_NAME.test(name)) {
    throw new TrainplaneError(
      'invalid_input',
      `"${name}" cannot name an experiment. Use letters, digits, ".", "_" and "-".`,
    );
  }
  const recipe = findRecipe(method);
  const project = findProject();
  const dir = join(project.root, 'experiments', name);
  writeNewFiles(dir, recipe.template);
  writeRecipeLock({ project, name, dir }, recipe);
  return { json: { experiment: name, method, dir }, text: `Created ${dir}. Edit it, then run "tp submit ${name}".` };
}

function list(): CommandResult {
  const rows = experimentNames(findProject()).map((experiment) => {
    try {
      return { experiment, method: readRecipeLock(findExperiment(experiment)).name };
    } catch {
      return { experiment, method: null };
    }
  });
  return { json: rows, text: table(rows, 'This project has no experiments. Add one with "tp new <name>".') };
}

function methods(name: string | undefined): CommandResult {
  const described = (name ? [findRecipe(name)] : RECIPES).map((recipe) => ({
    ...identityOf(recipe),
    summary: recipe.summary,
    parameters: recipe.parameters,
  }));
  const [one] = described;
  if (name && one) return { json: one, text: `${one.name} ${one.version}: ${one.summary}\n\n${facts(one.parameters)}` };
  return {
    json: described,
    text: table(
      described.map(({ name, version, summary }) => ({ method: name, version, summary })),
      '',
    ),
  };
}

async function validate(name: string, { set = [] }: { set?: string[] }): Promise<CommandResult> {
  const experiment = findExperiment(name);
  const recipe = lockedRecipe(readRecipeLock(experiment), experiment.name);
  const config = resolveConfig(recipe, { experiment: experiment.name, config: readConfig(experiment), set });
  const plugins = readPluginLock(experiment);
  const { files, warnings } = await listPackage(experiment);
  warn([...config.warnings, ...warnings]);
  return {
    json: {
      experiment: experiment.name,
      method: recipe.name,
      valid: true,
      files,
      plugins,
      warnings: [...config.warnings, ...warnings],
    },
    text: `${experiment.name} is valid: ${recipe.name}, ${count(files.length, 'file')}.`,
  };
}

function upgrade(name: string, { method }: { method?: string }): CommandResult {
  const experiment = findExperiment(name);
  const recipe = findRecipe(method ?? readRecipeLock(experiment).name);
  writeRecipeLock(experiment, recipe);
  return { json: identityOf(recipe), text: `${experiment.name} is locked to ${recipe.name} ${recipe.version}.` };
}
