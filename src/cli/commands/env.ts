import { tmpdir } from 'node:os';
import { basename, resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { SPLITS } from '../../contract/operation.ts';
import { toName } from '../../contract/reference.ts';
import { IMPORTERS } from '../../environments/drivers/catalog/lookup.ts';
import { withTemporaryFolder } from '../../files/trees.ts';
import type { CheckFlags } from '../environments/check-folder.ts';
import { prepareFolder } from '../environments/prepare-folder.ts';
import type { ServeFlags } from '../environments/serve-folder.ts';
import { wholeNumber } from '../input/options.ts';
import { action } from '../output/result.ts';
import type { FromFlags } from '../project/from-file/init.ts';
import { scaffoldEnvironment } from '../project/scaffold.ts';
import { addRegistryCommands, OWNER_FLAG, PUBLIC_FLAG, type PushFlags, push } from './registry.ts';

export function register(program: Command): void {
  const env = program.command('env').description('write, publish and share environments');
  env
    .command('init <dir>')
    .description('write a small environment to start from, or one for a file of tasks')
    .option('--from <file>', 'JSONL, JSON, CSV, TSV or Parquet; it is copied into the folder')
    .addOption(
      new Option('--split <split>', 'what the file becomes; by default eval, unless its name says train').choices(
        SPLITS,
      ),
    )
    .option('--encoding <name>', "the file's encoding, if it is not UTF-8 and is guessed wrongly")
    .action(
      action(async (dir: string, { from, split, encoding }: Partial<FromFlags>) => {
        const name = toName(basename(resolve(dir)), 'my-tasks');
        if (from !== undefined)
          return (await import('../project/from-file/init.ts')).initFromFile(dir, name, { from, split, encoding });
        if (split ?? encoding)
          throw new TrainplaneError('usage', '--split and --encoding are about a task file. Name it with --from.');
        scaffoldEnvironment(dir, name);
        return {
          json: { name, dir: resolve(dir) },
          text: `Created ${name}. Test it with "tp env check ${dir}", and publish it with "tp env push ${dir}".`,
        };
      }),
    );
  env
    .command('import')
    .description("write a folder that runs another framework's environment unchanged")
    .argument('<kind>', [...IMPORTERS.keys()].join(', '))
    .argument('<name-or-path>', "a dataset's name, the environment's folder, or a requirement on PyPI")
    .argument('<dir>', 'the folder to write')
    .action(
      action(async (kind: string, nameOrPath: string, dir: string) =>
        (await import('../environments/import-source.ts')).importSource(kind, nameOrPath, dir),
      ),
    );
  env
    .command('check')
    .description("test a folder's verifier on its tasks' references, on wrong replies and on shortcuts")
    .argument('[dir]', "the environment's folder", '.')
    .option('-n, --limit <count>', 'try only so many tasks of each split, evenly spread', wholeNumber)
    .option('--save', 'keep the results with the version that you pushed from this folder, for the console')
    .action(
      action(async (dir: string, flags: CheckFlags) =>
        (await import('../environments/check-folder.ts')).checkFolder(dir, flags),
      ),
    );
  env
    .command('filter')
    .description("copy a data file without the rows that hold an environment's eval tasks")
    .argument('<environment>', '[owner/]name[@version]')
    .argument('<file>', 'JSONL, JSON, CSV, TSV, Parquet or text, gzipped or not')
    .option('-o, --output <file>', 'by default, beside it with ".filtered" in its name; it may be the file itself')
    .action(
      action(async (ref: string, file: string, flags: { output?: string }) =>
        (await import('../environments/filter-copy.ts')).filterCopy(ref, file, flags),
      ),
    );
  env
    .command('serve')
    .description("serve a folder's train split, or its only split, on loopback until Ctrl-C")
    .argument('[dir]', "the environment's folder", '.')
    .option('--port <port>', 'by default, a free one', wholeNumber)
    .option('--no-secret', 'leave the secret out of the URL, so that any program on this machine can use it')
    .action(async (dir: string, flags: ServeFlags) =>
      (await import('../environments/serve-folder.ts')).serveFolder(dir, flags),
    );
  env
    .command('push')
    .description('publish a version, privately')
    .argument('[dir]', "the environment's folder", '.')
    .option(...PUBLIC_FLAG)
    .option(...OWNER_FLAG)
    .action(
      action(async (dir: string, flags: PushFlags) =>
        withTemporaryFolder(tmpdir(), async (workDir) =>
          push('environment', { ...(await prepareFolder(dir, workDir)), ...flags }),
        ),
      ),
    );
  addRegistryCommands(env, 'environment', 'tp env push <dir>');
}
