import { appendFileSync, openSync } from 'node:fs';
import { join } from 'node:path';
import type { Alert, Report, StreamKind } from '../contract/api/ingest.ts';
import { Masker } from '../contract/masker.ts';
import { SpoolWriter } from '../files/spool.ts';

/** What a runner has to tell, written to disk first and shipped from there, so that the server may be away. */
export class Journal {
  readonly masker = new Masker();
  readonly spoolFiles: Record<Exclude<StreamKind, 'reports'>, string>;
  readonly #logFd: number;
  readonly #logs: SpoolWriter;
  readonly #alerts: SpoolWriter;
  readonly #hardware: SpoolWriter;
  readonly #sandboxFaults: SpoolWriter;
  #isMidLine = false;

  constructor(privateDir: string, logFile: string) {
    const spool = (kind: StreamKind) => join(privateDir, `${kind}.spool`);
    this.spoolFiles = {
      logs: spool('logs'),
      episodes: spool('episodes'),
      alerts: spool('alerts'),
      hardware: spool('hardware'),
      'sandbox-faults': spool('sandbox-faults'),
    };
    this.#logFd = openSync(logFile, 'a');
    this.#logs = new SpoolWriter(this.spoolFiles.logs);
    this.#alerts = new SpoolWriter(this.spoolFiles.alerts);
    this.#hardware = new SpoolWriter(this.spoolFiles.hardware);
    this.#sandboxFaults = new SpoolWriter(this.spoolFiles['sandbox-faults']);
  }

  /** The job's own output. */
  output(text: string): void {
    this.#write(this.masker.push(text));
  }

  endOfOutput(): void {
    this.#write(this.masker.flush());
  }

  /** A line of the platform's. */
  notice(line: string): void {
    this.#write(`${this.#isMidLine ? '\n' : ''}${this.masker.mask(line)}\n`);
  }

  alert(alert: Alert): void {
    this.notice(`warning: ${alert.message}`);
    this.#alerts.append(JSON.stringify(alert));
  }

  hardware(report: Report): void {
    this.#hardware.append(JSON.stringify(report));
  }

  sandboxFault(): void {
    this.#sandboxFaults.append(String(Date.now()));
  }

  #write(text: string): void {
    if (!text) return;
    this.#isMidLine = !text.endsWith('\n');
    this.#logs.append(JSON.stringify(text));
    appendFileSync(this.#logFd, text);
  }
}
