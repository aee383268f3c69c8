import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TrainplaneError } from '../../contract/errors.ts';
import type { HomeLayout } from '../../installation/home.ts';
import { programPath } from '../../installation/installation.ts';
import { isAlive, signalProcess } from '../../isolation/process-table.ts';
import { readLiveAddress, type ServerAddress, type ServerEvent } from '../../isolation/server-address.ts';
import { recordProgram } from './record-program.ts';

const START_TIMEOUT_MS = 60_000;
const STOP_TIMEOUT_MS = 30_000;

/** The server of this home, started if need be. Commands that race all end up with the same one. */
export async function ensureServer(home: HomeLayout): Promise<ServerAddress> {
  recordProgram(home);
  const deadline = Date.now() + START_TIMEOUT_MS;
  for (let address = readLiveAddress(home.address); Date.now() < deadline; address = readLiveAddress(home.address)) {
    if (address) return address;
    const event = await spawnServer(home);
    if (event.type === 'failed') throw new TrainplaneError(event.code, event.message);
    // The winner is still starting. Should it fail, or be on its way out, this tries again.
    for (let waits = 0; waits < 60 && !readLiveAddress(home.address); waits++) await sleep(50);
  }
  throw new TrainplaneError('server_unreachable', `The server did not start within a minute. ${home.log} may say why.`);
}

/** False if none was running. Jobs go on. */
export async function stopServer(home: HomeLayout): Promise<boolean> {
  const address = readLiveAddress(home.address);
  if (!address) return false;
  signalProcess(address, 'SIGTERM');
  const deadline = Date.now() + STOP_TIMEOUT_MS;
  while (isAlive(address)) {
    if (Date.now() > deadline) signalProcess(address, 'SIGKILL');
    await sleep(20);
  }
  return true;
}

function spawnServer(home: HomeLayout): Promise<ServerEvent> {
  mkdirSync(home.home, { recursive: true, mode: 0o700 });
  mkdirSync(home.state, { recursive: true, mode: 0o700 });
  const log = openSync(home.log, 'a', 0o600);
  const server = spawn(process.execPath, [programPath('server')], {
    cwd: home.home,
    env: { ...process.env, TUNEPLANE_HOME: home.home, TUNEPLANE_TOKEN: undefined },
    stdio: ['ignore', log, log, 'ipc'],
    detached: true,
  });
  closeSync(log);
  return new Promise<ServerEvent>((resolve, reject) => {
    const message = `The server stopped as it started. ${home.log} says why.`;
    server.once('message', resolve).once('error', reject);
    server.once('disconnect', () => resolve({ type: 'failed', code: 'failed', message }));
  }).finally(() => {
    if (server.connected) server.disconnect();
    server.unref();
  });
}
