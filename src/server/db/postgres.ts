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
import type { Db, Tables } from './tables.ts';
import { storable } from './text.ts';

const CONNECT_TIMEOUT_MS = 15_000;

// No count or ordinal of ours comes near 2^53.
for (const type of [pg.types.builtins.INT8, pg.types.builtins.NUMERIC]) pg.types.setTypeParser(type, Number);

export async function openPostgres(url: string): Promise<Db> {
  const pool = new pg.Pool({ ...connectionTo(url), max: 16 });
  // A connection that breaks is replaced. Without a listener, its error would end the process.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  const { rows } = await pool.query('show server_encoding').catch((error) => Promise.reject(unreachable(url, error)));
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
  const client = new pg.Client(connectionTo(url));
  await client.on('error', onLost).on('end', onLost).connect();
  // So that the database notices within a minute if this machine vanishes.
  await client.query(
    'set tcp_keepalives_idle = 20; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3; set idle_session_timeout = 0',
  );
  return client;
}

function withoutPassword(url: string): string {
  return url.replace(/^([^/]*\/\/[^:/@]*):.*@/, '$1@').replace(/\?.*/, '');
}

function connectionTo(url: string): pg.ClientConfig {
  return {
    connectionString: url,
    application_name: 'trainplane',
    keepAlive: true,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
  };
}

function unreachable(url: string, cause: unknown): TrainplaneError {
  const why = messageOf(cause) || errnoOf(cause);
  const message = `PostgreSQL at ${withoutPassword(url)} cannot be used (${why}). Check that it is up, and TUNEPLANE_DATABASE_URL.`;
  return new TrainplaneError('failed', message, { cause });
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
