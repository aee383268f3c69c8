import { basename, resolve } from 'node:path';
import type { Command } from 'commander';
import { toName } from '../../contract/reference.ts';
import { readEnvironmentFolder } from '../../environment/folder/read-folder.ts';
import { wholeNumber } from '../options.ts';
import { action } from '../output/outcome.ts';
import { scaffoldEnvironment } from '../project/scaffold.ts';
import type { ServeFlags } from '../serve-folder.ts';
import { addRegistryCommands, PUBLIC_FLAG, push } from './registry.ts';

export function register(program: Command): void {
  const env = program.command('env').description('write, publish and share environments');
  env
    .command('init <dir>')
    .description('write a small environment to start from')
    .action(
      action((dir: string) => {
        const name = toName(basename(resolve(dir)), 'my-tasks');
        scaffoldEnvironment(dir, name);
        return {
          json: { name, dir: resolve(dir) },
          text: `Created ${name}. Try it with "tp env serve ${dir}", and publish it with "tp env push ${dir}".`,
        };
      }),
    );
  env
    .command('serve')
    .description("serve a folder's train split on loopback, until Ctrl-C")
    .argument('[dir]', "the environment's folder", '.')
    .option('--port <port>', 'by default, a free one', wholeNumber)
    .option('--no-secret', 'leave the secret out of the URL, so that any program on this machine can use it')
    .action(async (dir: string, flags: ServeFlags) => (await import('../serve-folder.ts')).serveFolder(dir, flags));
  env
    .command('push')
    .description('publish a version, privately')
    .argument('[dir]', "the environment's folder", '.')
    .option(...PUBLIC_FLAG)
    .action(
      action(async (dir: string, flags: { public?: boolean }) =>
        push('environment', { ...(await readEnvironmentFolder(dir)), ...flags }),
      ),
    );
  addRegistryCommands(env, 'environment', 'tp env push <dir>');
}
