import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { errnoOf, messageOf, TrainplaneError } from '../contract/errors.ts';
import { CORE_VERSION } from '../files/installation.ts';
import { wantsJson } from './output/outcome.ts';

/** Only the group that is asked for is loaded, which keeps `tp job ls` quick. */
const GROUPS: [string[], () => Promise<{ register(program: Command): void }>][] = [
  [['demo'], () => import('./commands/demo.ts')],
  [['init', 'new', 'ls', 'methods', 'validate', 'recipe'], () => import('./commands/project.ts')],
  [['runtime'], () => import('./commands/runtime.ts')],
  [['submit', 'eval', 'export'], () => import('./commands/submit.ts')],
  [['job'], () => import('./commands/job.ts')],
  [['compare'], () => import('./commands/compare.ts')],
  [['console'], () => import('./commands/console.ts')],
  [['env'], () => import('./commands/env.ts')],
  [['rubric'], () => import('./commands/rubric.ts')],
  [['dataset', 'volume', 'plugin'], () => import('./commands/data.ts')],
  [['login', 'logout', 'status', 'profiles', 'secret', 'token'], () => import('./commands/account.ts')],
  [['admin'], () => import('./commands/admin.ts')],
  [['doctor'], () => import('./commands/doctor.ts')],
  [['server'], () => import('./commands/server.ts')],
];

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => process.exit(errnoOf(error) === 'EPIPE' ? 0 : 1));

const program = new Command(basename(process.argv[1] ?? '') === 'sf' ? 'sf' : 'tp')
  .description('Train and evaluate language-model agents against served environments.')
  .version(CORE_VERSION)
  .option('--json', 'print one JSON value, and nothing else, on stdout')
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: () => {} })
  .exitOverride();

try {
  const asked = process.argv.slice(2).find((word) => !word.startsWith('-'));
  const group = GROUPS.find(([names]) => names.some((name) => name === asked));
  for (const [, load] of group ? [group] : GROUPS) (await load()).register(program);
  await program.parseAsync();
} catch (thrown) {
  if (!(thrown instanceof CommanderError && thrown.exitCode === 0)) report(thrown);
}

function report(thrown: unknown): void {
  const { code, message, isRefusal } = asUserError(thrown);
  if (process.env.TUNEPLANE_DEBUG) console.error(thrown);
  if (wantsJson()) console.log(JSON.stringify({ error: { code, message } }));
  else console.error(`error: ${message} [${code}]`);
  process.exitCode = isRefusal ? 2 : 1;
}

function asUserError(thrown: unknown): TrainplaneError {
  if (thrown instanceof TrainplaneError) return thrown;
  if (!(thrown instanceof CommanderError)) return new TrainplaneError('failed', messageOf(thrown));
  const problem = thrown.code === 'commander.help' ? 'a command is missing' : thrown.message.replace(/^error: /, '');
  return new TrainplaneError(
    'usage',
    `${problem.replace(/\n/g, ' ').replace(/\.$/, '')}. Add --help to see the usage.`,
  );
}
