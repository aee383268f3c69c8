import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { type ApiClient, apiClient } from '../../../src/client/api-client.ts';
import { readJsonFile } from '../../../src/files/json-file.ts';
import { Deployment } from '../deployment/deployment.ts';
import { createDatabase, Postgres } from '../deployment/postgres.ts';
import { Enclosure } from './enclosure.ts';
import { Ledger } from './ledger.ts';
import { LossyProxy } from './proxy.ts';
import type { Setup } from './schedule.ts';

/** How long anything gets that is bound to happen. It is long, as the machine may be busy. */
const TIMEOUT_MS = 90_000;

/** A deployment that faults can be done to. */
export interface Site {
  deployment: Deployment;
  enclosure: Enclosure;
  /** The site's own, so that it can be stopped. */
  postgres: Postgres | undefined;
  proxy: LossyProxy;
  ledger: Ledger;
  /** The test's own way to the server, which the proxy does not touch. */
  api: ApiClient;
  tp(words: string[]): Promise<{ succeeded: boolean; json: Record<string, unknown>; stderr: string }>;
}

export async function openSite({ isConfined, database }: Setup): Promise<Site> {
  const postgres = database === 'PostgreSQL' ? await Postgres.start() : undefined;
  onTestFinished(() => postgres?.close());
  const deployment = Deployment.forTest(
    { stop_grace: 1, ...(isConfined ? { allow_unconfined: false } : { bwrap: '/no/such/bwrap' }) },
    { TUNEPLANE_DATABASE_URL: postgres && createDatabase(postgres.dir) },
  );
  const enclosure = await Enclosure.open(deployment, postgres ? [postgres.dir] : []);
  const [proxy, ledger] = [new LossyProxy(enclosure, deployment.home.address), new Ledger()];
  onTestFinished(async () => {
    for (const part of [proxy, ledger, enclosure]) await part.close();
  });
  await Promise.all([proxy.listen(), ledger.listen()]);

  const api = apiClient(() => {
    const url = proxy.serverUrl;
    if (!url) throw new Error('The server is not running.');
    return { url, token: readJsonFile<{ token: string }>(enclosure.path(deployment.home.localToken))?.token };
  });
  const tp: Site['tp'] = async (words) => {
    const child = enclosure.tp([...words, '--json']);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { succeeded: code === 0, json: code === null ? {} : JSON.parse(stdout || '{}'), stderr };
  };
  return { deployment, enclosure, postgres, proxy, ledger, api, tp };
}

/** The first answer of `look` that is not undefined or false. Undefined if none comes in time. */
export async function lookFor<Found>(
  look: () => Found | false | undefined | Promise<Found | false | undefined>,
  { everyMs = 50, forMs = TIMEOUT_MS } = {},
): Promise<Found | undefined> {
  for (const deadline = Date.now() + forMs; Date.now() < deadline; await sleep(everyMs)) {
    const found = await look();
    if (found) return found;
  }
  return undefined;
}
