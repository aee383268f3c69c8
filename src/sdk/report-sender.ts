import { randomUUID } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { requestText } from '../client/http.ts';
import type { Report } from '../contract/api/ingest.ts';
import { stringifyJson } from '../contract/json.ts';
import { MAX_REPORT_BYTES } from '../contract/limits.ts';
import { readSpool, SpoolWriter } from '../files/spool.ts';
import { formatBytes } from '../text/sizes.ts';

const PAUSE_MS = 1000;
const TIMEOUT_MS = 10_000;

/** Appends records to a spool, and ships it in the background. In a job, the runner ships what is left at the end. */
export class ReportSender {
  readonly #name = randomUUID();
  readonly #url: string;
  readonly #token: string | undefined;
  readonly #file: string;
  readonly #spool: SpoolWriter;
  #position = 0;
  /** The types of record of which the server stores no more. */
  #full: string[] = [];
  #shipping: Promise<void> | undefined;

  constructor(env: NodeJS.ProcessEnv) {
    this.#url = `${env.TUNEPLANE_JOB_ENDPOINT?.replace(/\/$/, '')}/reports`;
    this.#token = env.TUNEPLANE_JOB_TOKEN;
    const folder = join(env.TUNEPLANE_RUN_DIR ?? '/dev/null', 'work', '.tuneplane', 'reports');
    const runnerDelivers = existsSync(folder);
    this.#file = join(runnerDelivers ? folder : tmpdir(), `${this.#name}.spool`);
    this.#spool = new SpoolWriter(this.#file);
    if (!runnerDelivers) process.once('exit', () => rmSync(this.#file, { force: true }));
    setInterval(() => void this.#ship(), PAUSE_MS).unref();
    process.once('beforeExit', () => void this.flush());
  }

  append(record: Report): void {
    if (this.#full.includes(record.type)) throw new Error(`the run has reached its limit on ${record.type} records`);
    const line = stringifyJson(record);
    if (Buffer.byteLength(line) > MAX_REPORT_BYTES)
      throw new Error(`a record is larger than ${formatBytes(MAX_REPORT_BYTES)}`);
    this.#spool.append(line);
  }

  /** Resolves once all is stored, or an attempt has failed. */
  async flush(): Promise<void> {
    await this.#shipping;
    await this.#ship();
  }

  #ship(): Promise<void> {
    this.#shipping ??= (async () => {
      // A failed batch stays in the spool, for the next attempt.
      while (await this.#shipBatch().catch(() => false));
      this.#shipping = undefined;
    })();
    return this.#shipping;
  }

  async #shipBatch(): Promise<boolean> {
    const start = this.#position;
    const { lines, end } = await readSpool(this.#file, start);
    if (lines.length === 0) return false;
    const reply = await requestText(this.#url, {
      method: 'POST',
      token: this.#token,
      body: JSON.stringify({ sender: this.#name, start, end, lines }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { position = start, full = this.#full } = JSON.parse(reply.text) as { position?: number; full?: string[] };
    this.#position = position;
    this.#full = full;
    return position !== start;
  }
}
