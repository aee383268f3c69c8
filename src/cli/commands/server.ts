import type { Command } from 'commander';
import { TrainplaneError } from '../../contract/errors.ts';
import { homeLayout } from '../../installation/home.ts';
import { CORE_VERSION, loadProgram } from '../../installation/installation.ts';
import { readLiveAddress } from '../../isolation/server-address.ts';
import { backUp, compact, restore } from '../admin/backup.ts';
import { ensureServer, stopServer } from '../connection/embedded-server.ts';
import { wholeNumber } from '../input/options.ts';
import { action, type CommandResult, warn } from '../output/result.ts';

export function register(program: Command): void {
  const server = program.command('server').description('manage the server of $TUNEPLANE_HOME');
  server
    .command('start')
    .description('start it, unless it is running')
    .option('--host <address>', 'what to listen on; by default, loopback')
    .option('--port <port>', 'by default, the one that it had last time, or a free one', wholeNumber)
    .option('--foreground', 'run it in this process, for a service manager')
    .action(action(start));
  server
    .command('stop')
    .description('stop it. Running jobs go on, and are found again at the next start')
    .action(action(stop));
  server
    .command('backup [file]')
    .description('write its database, archives and key to one file. It may be running')
    .action(action(backUp));
  server
    .command('restore <file>')
    .description('fill an empty database from a backup. With TUNEPLANE_DATABASE_URL set, that is PostgreSQL')
    .action(action(restore));
  server
    .command('compact')
    .description('rebuild its SQLite database, which then gives back the space of deleted runs. It must be stopped')
    .action(action(compact));
  server.command('status').description('say whether it is running, and where').action(action(status));
}

async function start({
  host,
  port,
  foreground,
}: {
  host?: string;
  port?: number;
  foreground?: boolean;
}): Promise<CommandResult> {
  const running = readLiveAddress(homeLayout().address);
  if (running && (foreground || host || (port && new URL(running.url).port !== String(port)))) {
    throw new TrainplaneError(
      'wrong_state',
      `The server is already running at ${running.url}. Run "tp server stop" first.`,
    );
  }
  if (host) process.env.TUNEPLANE_HOST = host;
  if (port) process.env.TUNEPLANE_PORT = String(port);
  await (foreground ? loadProgram('server') : ensureServer(homeLayout()));
  return status();
}

async function stop(): Promise<CommandResult> {
  const stopped = await stopServer(homeLayout());
  return {
    json: { stopped },
    text: stopped ? 'The server is stopped. Running jobs go on.' : 'The server was not running.',
  };
}

function status(): CommandResult {
  const { home, address: addressFile } = homeLayout();
  const address = readLiveAddress(addressFile);
  if (!address) {
    return {
      json: { running: false, url: null, pid: null, home },
      text: `The server of ${home} is not running. Without a login, it starts when a command needs it.`,
    };
  }
  const { url, pid, version } = address;
  if (version !== CORE_VERSION)
    warn([`The server is version ${version}, and this is ${CORE_VERSION}. "tp server stop" lets this one take over.`]);
  return {
    json: { running: true, url, pid, version, home },
    text: `The server is running at ${url} (pid ${pid}), from ${home}.`,
  };
}
