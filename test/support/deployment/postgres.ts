import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { removeTree } from '../../../src/files/trees.ts';
import { makeTempDir } from '../files.ts';
import { postgresBin } from '../machine/needs.ts';

const USER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

/** A real PostgreSQL that listens only on a socket in its folder, and ends with the process that started it. */
export class Postgres {
  readonly dir = makeTempDir();
  #server: ChildProcess | undefined;

  static async start(): Promise<Postgres> {
    const postgres = new Postgres();
    if (USER) chownSync(postgres.dir, USER.uid, USER.gid);
    const options = ['-D', 'data', '-U', 'tests', '-E', 'UTF8', '--no-sync', '-A', 'trust'];
    execFileSync(`${postgresBin()}/initdb`, options, { ...USER, cwd: postgres.dir });
    await postgres.up();
    return postgres;
  }

  /** `more` are further settings, as `name=value`. */
  async up(...more: string[]): Promise<void> {
    const settings = ['listen_addresses=', `unix_socket_directories="${this.dir}"`, 'fsync=off', ...more].flatMap(
      (one) => ['-c', one],
    );
    const command = ['--pdeathsig', 'INT', `${postgresBin()}/postgres`, '-D', 'data', ...settings];
    this.#server = spawn('setpriv', command, { ...USER, cwd: this.dir, stdio: 'ignore' });
    const port = more.find((one) => one.startsWith('port='))?.slice(5) ?? '5432';
    for (let tries = 0; ; tries++) {
      try {
        return void execFileSync(`${postgresBin()}/pg_isready`, ['-h', this.dir, '-p', port, '-U', 'tests']);
      } catch (error) {
        if (tries === 600) throw error;
        await sleep(100);
      }
    }
  }

  async down(): Promise<void> {
    if (this.#server?.kill('SIGINT')) await once(this.#server, 'exit');
  }

  async close(): Promise<void> {
    await this.down();
    await removeTree(this.dir);
  }
}

/** Gives the URL of a new, empty database on the PostgreSQL in that folder. */
export function createDatabase(dir: string): string {
  const name = randomUUID();
  execFileSync(`${postgresBin()}/createdb`, ['-h', dir, '-U', 'tests', name]);
  return `postgres://tests@localhost/${name}?host=${encodeURIComponent(dir)}`;
}
