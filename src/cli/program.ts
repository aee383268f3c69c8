import { Command } from 'commander';
import { CORE_VERSION } from '../installation/installation.ts';
import { examplesText } from './commands/examples.ts';

/** Only the group that is asked for is loaded, which keeps `tp job ls` quick. */
const GROUPS: [string[], () => Promise<{ register(program: Command): void }>][] = [
  [['demo'], () => import('./commands/demo.ts')],
  [['init', 'new', 'ls', 'methods', 'validate', 'recipe'], () => import('./commands/project.ts')],
  [['runtime'], () => import('./commands/runtime.ts')],
  [['submit', 'sweep', 'eval', 'rollout', 'export'], () => import('./commands/submit.ts')],
  [['job'], () => import('./commands/job.ts')],
  [['compare'], () => import('./commands/compare.ts')],
  [['console'], () => import('./commands/console.ts')],
  [['env'], () => import('./commands/env.ts')],
  [['rubric'], () => import('./commands/rubric.ts')],
  [['dataset', 'volume', 'plugin'], () => import('./commands/data.ts')],
  [['login', 'logout'], () => import('./commands/login.ts')],
  [['status', 'profiles'], () => import('./commands/account.ts')],
  [['storage'], () => import('./commands/storage.ts')],
  [['secret'], () => import('./commands/secret.ts')],
  [['token'], () => import('./commands/token.ts')],
  [['webhook'], () => import('./commands/webhook.ts')],
  [['admin'], () => import('./commands/admin.ts')],
  [['doctor'], () => import('./commands/doctor.ts')],
  [['server'], () => import('./commands/server.ts')],
  // `complete` is not named, since it needs the whole tree.
  [['completion'], () => import('./commands/completion.ts')],
];

/** The tree of commands: all of it, unless `asked` names one, which then comes with only its group. */
export async function buildProgram(name: 'tp' | 'sf', asked?: string): Promise<Command> {
  const program = new Command(name)
    .description('Train and evaluate language-model agents against served environments.')
    .version(CORE_VERSION)
    .option('--json', 'print one JSON value, and nothing else, on stdout')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('afterAll', examplesText)
    .configureOutput({ outputError: () => {} })
    .exitOverride();
  const group = GROUPS.find(([names]) => names.some((one) => one === asked));
  for (const [, load] of group ? [group] : GROUPS) (await load()).register(program);
  return program;
}
