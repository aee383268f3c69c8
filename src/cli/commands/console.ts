import { spawn } from 'node:child_process';
import type { Command } from 'commander';
import { runPage } from '../../contract/console-path.ts';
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
  const browser = open && !wantsJson() ? browserProgram() : undefined;
  // Where the program is missing, the printed link does as well.
  if (browser)
    spawn(browser, [url], { stdio: 'ignore', detached: true })
      .on('error', () => {})
      .unref();

  const { hostname, port } = new URL(url);
  const needsTunnel = process.env.SSH_CONNECTION && hostname === '127.0.0.1';
  const tunnel = needsTunnel ? [`Over SSH, forward its port first: ssh -L ${port}:127.0.0.1:${port} <this host>`] : [];
  return { json: { url }, text: [url, 'This link signs you in once, within five minutes.', ...tunnel].join('\n') };
}

function browserProgram(): string | undefined {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  if (BROWSER) return BROWSER;
  if (process.platform === 'darwin') return 'open';
  // With no display, xdg-open would spend the ticket on a text browser that nobody sees.
  return DISPLAY || WAYLAND_DISPLAY ? 'xdg-open' : undefined;
}
