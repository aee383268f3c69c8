// The server's process. Of several that start on one state directory, one serves and the others leave.

import { mkdirSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { errnoOf, messageOf, TrainplaneError } from '../contract/errors.ts';
import { readJsonFile, writeJsonFile } from '../files/json-file.ts';
import { homeLayout } from '../installation/home.ts';
import { CORE_VERSION } from '../installation/installation.ts';
import { identify } from '../isolation/process-table.ts';
import type { ServerAddress, ServerEvent } from '../isolation/server-address.ts';
import { retryRun } from './admission/retry.ts';
import { buildApp } from './app.ts';
import { takeProcessLock } from './db/sqlite.ts';
import type { Api } from './http/api.ts';
import { openServices } from './open-services.ts';
import { logSparingly } from './operations/log.ts';
import { supervisorErrors } from './operations/metrics.ts';
import { applyRetention } from './operations/retention.ts';
import { Supervisor } from './queue/supervisor.ts';
import { purgeDeletedRuns } from './runs/purge.ts';
import { Dispatcher } from './webhooks/dispatcher.ts';

const RETENTION_INTERVAL_MS = 3_600_000;

const home = homeLayout();
const tell = (event: ServerEvent) => new Promise((resolve) => process.send?.(event, resolve) ?? resolve(null));

export const started = serve().catch(async (error) => {
  const code = error instanceof TrainplaneError ? error.code : 'failed';
  if (!process.send) console.error(JSON.stringify({ level: 'fatal', time: new Date(), msg: messageOf(error) }));
  await tell({ type: 'failed', code, message: `The server could not start. ${messageOf(error)}` });
  process.exit(1);
});

async function serve(): Promise<void> {
  mkdirSync(home.state, { recursive: true, mode: 0o700 });
  // What lies in the storage root must be readable by the user that root's jobs run as.
  process.umask(0o022);
  const lock = takeProcessLock(home.lock);
  if (!lock) {
    await tell({ type: 'taken' });
    process.exit(0);
  }

  const services = await openServices(home, process.env);
  const supervisor = new Supervisor(
    services,
    (error) => {
      supervisorErrors.inc();
      logSparingly(api.log, 'supervising runs', error);
    },
    retryRun,
  );
  const api: Api = await buildApp(services, supervisor);
  const settings = await services.settings.current();
  const url = await listen(api, settings);
  const address: ServerAddress = { ...identify(process.pid), url, version: CORE_VERSION, localKey: services.localKey };
  writeJsonFile(home.address, address);
  supervisor.start();
  const dispatcher = new Dispatcher(services, (error) => logSparingly(api.log, 'sending to webhooks', error));
  dispatcher.start();
  const tidy = async () => {
    await applyRetention(services).catch((error) => api.log.error({ err: error }, 'applying retention'));
    await purgeDeletedRuns(services).catch((error) => api.log.error({ err: error }, 'purging deleted runs'));
  };
  void tidy();
  setInterval(tidy, RETENTION_INTERVAL_MS);

  // Jobs are not the server's children, and go on.
  const shutDown = async (_heldUntilExit: object) => {
    api.log.info('shutting down');
    setTimeout(() => process.exit(0), settings.shutdown_grace * 1000);
    setInterval(() => api.server.closeIdleConnections(), 20);
    await Promise.all([api.close(), supervisor.stop(), dispatcher.stop()]);
    await Promise.all([services.presence.close(), services.db.destroy()]);
    process.exit(0);
  };
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => void shutDown(lock));
  await tell({ type: 'ready' });
}

/** With no port set, it takes the one that it had last time if that is free, since running jobs report there. */
async function listen(api: Api, { host, port }: { host: string; port: number }): Promise<string> {
  const previous = readJsonFile<ServerAddress>(home.address);
  try {
    await api.listen({ host, port: port || Number(previous && new URL(previous.url).port) || 0 });
  } catch (error) {
    if (errnoOf(error) !== 'EADDRINUSE') throw error;
    if (port) throw new TrainplaneError('settings_invalid', `Port ${port} is in use. Choose another.`);
    await api.listen({ host, port: 0 });
  }
  const reachable = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host.replace(/^.*:.*$/, '[$&]');
  return `http://${reachable}:${(api.server.address() as AddressInfo).port}`;
}
