import type { Command } from 'commander';
import { runPage } from '../../contract/console-path.ts';
import { openInBrowser, tunnelAdvice } from '../connection/browser.ts';
import { connect } from '../connection/connection.ts';
import { action, type CommandResult, wantsJson } from '../output/result.ts';

export function register(program: Command): void {
  program
    .command('console')
    .description('open the web console, signed in')
    .argument('[run]', "open this run's page")
    .option('--no-open', 'only print the link')
    .action(action(openConsole));
}

async function openConsole(runId: string | undefined, { open }: { open: boolean }): Promise<CommandResult> {
  const { api } = await connect();
  const path = runId ? runPage((await api.run(runId)).run_id) : '/';
  // A browser sends no fragment, so the ticket reaches no proxy's log.
  const url = `${api.serverUrl()}${path}#ticket=${(await api.ticket()).ticket}`;
  if (open && !wantsJson()) openInBrowser(url);
  const lines = [url, 'This link signs you in once, within five minutes.', ...tunnelAdvice(url)];
  return { json: { url }, text: lines.join('\n') };
}
