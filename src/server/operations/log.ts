import { type FastifyBaseLogger, type FastifyServerOptions, LogController } from 'fastify';
import { messageOf } from '../../contract/errors.ts';
import type { Settings } from '../settings/schema.ts';

const REPEAT_AFTER_MS = 60_000;

let latest = { message: '', at: 0 };

/** One JSON object on each line. */
export function logOptions({ log_level: level }: Settings): Pick<FastifyServerOptions, 'logger' | 'logController'> {
  const logger = {
    level,
    // The logger's own stream ends the process if it cannot write, as on a full disk.
    stream: process.stdout.on('error', () => {}),
    redact: ['req.headers'],
    formatters: { level: (label: string) => ({ level: label }) },
    timestamp: () => `,"time":"${new Date().toISOString()}"`,
    // A query may hold a sign-in code, or the text that someone searched for.
    serializers: {
      req: ({ method, url = '' }: { method?: string; url?: string }) => ({ method, url: url.split('?')[0] }),
    },
  };
  return { logger, logController: new LogController({ disableRequestLogging: level !== 'debug' }) };
}

/** For a loop that fails in the same way twice a second while, say, the database is down. */
export function logSparingly(log: FastifyBaseLogger, what: string, error: unknown): void {
  const message = messageOf(error);
  if (message === latest.message && Date.now() < latest.at + REPEAT_AFTER_MS) return;
  latest = { message, at: Date.now() };
  log.error({ err: error }, what);
}
