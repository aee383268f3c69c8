import type { Command } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { homeLayout } from '../../installation/home.ts';
import { readLiveAddress } from '../../isolation/server-address.ts';
import { findRecipe } from '../../recipes/catalog/catalog.ts';
import { api, currentLogin } from '../connection/connection.ts';
import { repeated } from '../input/options.ts';
import { table } from '../output/layout.ts';
import { packagesText } from '../output/packages.ts';
import { action, type CommandResult, warn } from '../output/result.ts';
import { type InstallFlags, installRuntime } from '../runtimes/install.ts';

export function register(program: Command): void {
  const runtime = program.command('runtime').description('manage the Python environments that methods run in');
  runtime.command('ls').description('show which methods the server can run').action(action(list));
  runtime
    .command('install <method>')
    .description("build a method's runtime for this machine's server, with uv")
    .option('--python <program>', 'the Python to build it from; by default, uv chooses')
    .option('--with <package>', 'add vllm, deepspeed, or any requirement on PyPI, such as wandb', repeated)
    .option('--without <package>', 'remove a requirement that was added', repeated)
    .option('--torch-backend <backend>', "PyTorch's build: cpu, pypi, or one such as cu126; by default, this machine's")
    .option('--reinstall', 'build it again even if it is there')
    .action(action(install));
}

async function list(): Promise<CommandResult> {
  const runtimes = await (await api()).runtimes();
  const rows = runtimes.map(({ method, runtime_id, python, packages }) => ({
    method,
    runtime: runtime_id,
    python: python ?? `not ready: see "tp runtime install ${method}"`,
    added: packagesText(packages),
  }));
  return { json: runtimes, text: table(rows, '') };
}

async function install(method: string, flags: InstallFlags): Promise<CommandResult> {
  const { name, runtime, runtimeId } = findRecipe(method);
  if (!runtime) {
    throw new TrainplaneError(
      'usage',
      `${name} has no runtime to install. "tp methods ${name}" says what it runs with.`,
    );
  }
  if (runtime.manualInstall) {
    const mapping = `set runtimes.${runtimeId}.python in server.yaml to its environment`;
    throw new TrainplaneError('usage', `${name} is installed by hand: ${runtime.manualInstall}, and ${mapping}.`);
  }
  const home = homeLayout();
  const { server } = currentLogin();
  if (server && server !== readLiveAddress(home.address)?.url) {
    throw new TrainplaneError(
      'usage',
      `Your jobs run on ${server}, and a runtime here would be of no use to them. Ask its administrator to run this there.`,
    );
  }
  const { dir, created, changed, packages, shadowed } = await installRuntime(home, runtimeId, runtime, flags);
  const added = packagesText(packages);
  warn(
    Object.entries(shadowed).map(
      ([one, own]) => `Jobs import ${one} ${packages[one]}, which was added, in place of the runtime's own ${own}.`,
    ),
  );
  return {
    json: { method: name, runtime_id: runtimeId, dir, created, changed, packages, shadowed },
    text:
      `${runtimeId} is ${changed ? 'now' : 'already'} installed in ${dir}${added && `, with ${added}`}.\n` +
      'Try it on a profile with "tp doctor --profile NAME".',
  };
}
