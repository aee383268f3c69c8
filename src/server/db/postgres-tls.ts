// Gives sslmode the meaning that it has in libpq. The driver verifies under every mode, and its own compatibility
// switch knows neither the modes that fall back nor the PGSSL variables.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { parse } from 'pg-connection-string';
import { errnoOf, messageOf, TrainplaneError } from '../../contract/errors.ts';

const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
const TLS_PARAMETER = /^(ssl(mode|rootcert|cert|key|crl|password)?|uselibpqcompat)=/;
/** The values of the driver's own `ssl` parameter, which 0.2.0 took. */
const DRIVER_MODES: Record<string, string> = { true: 'verify-full', 1: 'verify-full', 0: 'disable', false: 'disable' };

export interface Way {
  connectionString: string;
  ssl: ConnectionOptions | false;
}

type Setting = (name: string) => string | undefined;

/** The ways to connect that the URL allows, in the order in which to try them. */
export function waysToConnect(url: string, env = process.env): Way[] {
  const [address = '', query = ''] = url.split(/\?(.*)/s);
  const given = new URLSearchParams(query);
  const setting: Setting = (name) => given.getAll(name).at(-1) || env[`PG${name.toUpperCase()}`] || undefined;
  // The driver would let these override the options that it is given.
  const rest = query.split('&').filter((pair) => pair && !TLS_PARAMETER.test(pair));
  const connectionString = rest.length > 0 ? `${address}?${rest.join('&')}` : address;
  const mode = modeOf(given, setting);
  const plain: Way = { connectionString, ssl: false };
  const isSocket = (parse(connectionString).host || env.PGHOST)?.startsWith('/');
  if (mode === 'disable' || isSocket) return [plain];
  const secure: Way = { connectionString, ssl: tlsOptions(mode, setting) };
  if (mode === 'allow') return [plain, secure];
  return mode === 'prefer' ? [secure, plain] : [secure];
}

/** Whether the other way could fare better. A database that is down or still starting is no reason to give up TLS. */
export function isAboutTls(error: unknown): boolean {
  if (errnoOf(error) === 'ECONNRESET') return false;
  return errnoOf(error) === '28000' || /SSL|TLS|certificate/i.test(`${errnoOf(error)} ${messageOf(error)}`);
}

function modeOf(given: URLSearchParams, setting: Setting): string {
  const ssl = given.get('ssl') ?? '';
  // With a certificate and no mode, 0.2.0 verified in full, and an upgrade must not stop that.
  const hasFiles = ['sslrootcert', 'sslcert'].some((name) => given.get(name)) || setting('sslrootcert') === 'system';
  const unnamed = hasFiles || setting('sslnegotiation') === 'direct' ? 'verify-full' : 'prefer';
  const named = (!given.get('sslmode') && (DRIVER_MODES[ssl] ?? ssl)) || setting('sslmode') || unnamed;
  if (MODES.includes(named) || named === 'no-verify') return named;
  throw invalid(`sslmode is "${named}". Write one of ${MODES.join(', ')}.`);
}

function tlsOptions(mode: string, setting: Setting): ConnectionOptions {
  const read = (name: string, usual: string) => {
    const fallback = join(homedir(), '.postgresql', usual);
    const path = setting(name) ?? (existsSync(fallback) ? fallback : undefined);
    try {
      return path && readFileSync(path, 'utf8');
    } catch (error) {
      throw invalid(`${name} is ${path}, which cannot be read (${errnoOf(error)}). Give the path of a PEM file.`);
    }
  };
  const isSystem = setting('sslrootcert') === 'system';
  if (isSystem && mode !== 'verify-full') throw invalid('sslrootcert=system needs sslmode=verify-full. Set that.');
  const ca = isSystem || mode === 'no-verify' ? undefined : read('sslrootcert', 'root.crt');
  const own = {
    cert: read('sslcert', 'postgresql.crt'),
    key: read('sslkey', 'postgresql.key'),
    passphrase: setting('sslpassword'),
  };
  const trust = ca ? { ca, crl: read('sslcrl', 'root.crl') } : {};
  // Anyone can get a certificate from a public CA, so without a CA of one's own the name is checked too.
  if (mode === 'verify-full' || (mode === 'verify-ca' && !ca)) return { ...own, ...trust, rejectUnauthorized: true };
  // As in libpq, a root certificate is used whenever there is one.
  return { ...own, ...trust, rejectUnauthorized: Boolean(ca), checkServerIdentity: () => undefined };
}

function invalid(problem: string): TrainplaneError {
  return new TrainplaneError('settings_invalid', `In the database's URL or the PGSSL variables, ${problem}`);
}
