import {
  Kysely,
  type KyselyPlugin,
  OperationNodeTransformer,
  PostgresDialect,
  type PrimitiveValueListNode,
  type ValueNode,
} from 'kysely';
import pg from 'pg';
import { errnoOf, messageOf, TrainplaneError } from '../../contract/errors.ts';
import { isAboutTls, type Way, waysToConnect } from './postgres-tls.ts';
import type { Db, Tables } from './tables.ts';
import { storable } from './text.ts';

const CONNECT_TIMEOUT_MS = 15_000;

// No count or ordinal of ours comes near 2^53.
for (const type of [pg.types.builtins.INT8, pg.types.builtins.NUMERIC]) pg.types.setTypeParser(type, Number);

export async function openPostgres(url: string): Promise<Db> {
  const pool = poolFor(url);
  const first = await pool.connect().catch((error) => Promise.reject(unreachable(url, error)));
  const { rows } = await first
    .query('show server_encoding')
    .catch((error) => Promise.reject(unreachable(url, error)))
    .finally(() => first.release());
  if (rows[0]?.server_encoding !== 'UTF8') {
    await pool.end();
    throw new TrainplaneError(
      'settings_invalid',
      `The database at ${withoutPassword(url)} is not UTF-8. Create it with "encoding 'UTF8'".`,
    );
  }
  return new Kysely<Tables>({ dialect: new PostgresDialect({ pool }), plugins: [replaceNuls] });
}

/** A connection outside the pool, for a lock that lasts as long as it does. */
export async function connectAlone(url: string, onLost: () => void): Promise<pg.Client> {
  const client = await firstThatConnects(waysToConnect(url), async (way) => {
    const attempt = new pg.Client(connectionTo(way)).on('error', () => {});
    await attempt.connect().catch((error) => {
      void attempt.end();
      throw error;
    });
    return attempt;
  });
  client.on('error', onLost).on('end', onLost);
  // So that the database notices within a minute if this machine vanishes.
  await client.query(
    'set tcp_keepalives_idle = 20; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3; set idle_session_timeout = 0',
  );
  return client;
}

/** One pool for each way to connect. The way that worked last is tried first. */
function poolFor(url: string) {
  let pools = waysToConnect(url).map((way) =>
    // A connection that breaks is replaced. Without a listener, its error would end the process.
    new pg.Pool({ ...connectionTo(way), max: 16 })
      .on('error', () => {})
      .on('connect', (client) => client.on('error', () => {})),
  );
  const connectBy = async (pool: pg.Pool) => {
    const client = await pool.connect();
    if (pools[0] !== pool) pools = pools.toReversed();
    return client;
  };
  return {
    options: {},
    connect: () => firstThatConnects(pools, connectBy),
    end: async () => void (await Promise.all(pools.map((pool) => pool.end()))),
  };
}

async function firstThatConnects<Option, Client>(
  [first, second]: Option[],
  connect: (option: Option) => Promise<Client>,
): Promise<Client> {
  try {
    return await connect(first as Option);
  } catch (error) {
    if (!second || !isAboutTls(error)) throw error;
    return connect(second).catch((next) => {
      if (messageOf(next) === messageOf(error)) throw next;
      throw new Error(`${messageOf(error)}, and then ${messageOf(next)}`, { cause: next });
    });
  }
}

function withoutPassword(url: string): string {
  return url.replace(/^([^/]*\/\/[^:/@]*):.*@/, '$1@').replace(/\?.*/, '');
}

function connectionTo(way: Way): pg.ClientConfig {
  return {
    ...way,
    application_name: 'trainplane',
    keepAlive: true,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  };
}

function unreachable(url: string, cause: unknown): TrainplaneError {
  const why = messageOf(cause) || errnoOf(cause);
  const advice = adviceOn(String(why)) ?? 'Check that it is up, and TUNEPLANE_DATABASE_URL.';
  const message = `PostgreSQL at ${withoutPassword(url)} cannot be used (${why}). ${advice}`;
  return new TrainplaneError('failed', message, { cause });
}

function adviceOn(why: string): string | undefined {
  if (/, and then /.test(why)) return undefined;
  if (/does not support SSL/.test(why)) return 'Turn "ssl" on there, or lower sslmode in TUNEPLANE_DATABASE_URL.';
  if (/no encryption/.test(why)) return 'It may want TLS. Check sslmode in TUNEPLANE_DATABASE_URL, and pg_hba.conf.';
  if (/does not match certificate/.test(why)) return 'Connect by a name in its certificate, or use sslmode=verify-ca.';
  if (/certificate has expired/.test(why)) return 'Renew its certificate.';
  if (!/self.signed|unable to (verify|get)/.test(why)) return undefined;
  return "In TUNEPLANE_DATABASE_URL, set sslrootcert to its CA's PEM file. Without one, sslmode=require encrypts and does not verify.";
}

class NulReplacer extends OperationNodeTransformer {
  protected override transformValue(node: ValueNode): ValueNode {
    return { ...node, value: storable(node.value) };
  }

  protected override transformPrimitiveValueList(node: PrimitiveValueListNode): PrimitiveValueListNode {
    return { ...node, values: node.values.map(storable) };
  }
}

const replacer = new NulReplacer();
const replaceNuls: KyselyPlugin = {
  transformQuery: ({ node, queryId }) => replacer.transformNode(node, queryId),
  transformResult: async ({ result }) => result,
};
