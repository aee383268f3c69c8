import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import type { AlertRecord } from '../../contract/api/alerts.ts';
import type { Report, StoredAlert, StreamKind } from '../../contract/api/ingest.ts';
import { SpoolWriter } from '../../files/spool.ts';
import { Masker } from '../../text/masker.ts';
import { RunLog } from './run-log.ts';

/** What a runner has to tell, written to disk first and shipped from there, so that the server may be away. */
export class Journal {
  readonly logChanges = new EventEmitter<{ grown: [] }>();
  readonly masker = new Masker();
  readonly spoolFiles: Record<Exclude<StreamKind, 'reports'>, string>;
  readonly #log: RunLog;
  readonly #alerts: SpoolWriter;
  readonly #hardware: SpoolWriter;
  readonly #sandboxFaults: SpoolWriter;
  readonly #loggedAsOver = new Map<string, boolean>();

  constructor(privateDir: string, logFile: string) {
    const spool = (kind: StreamKind) => join(privateDir, `${kind}.spool`);
    this.spoolFiles = {
      logs: spool('logs'),
      episodes: spool('episodes'),
      alerts: spool('alerts'),
      hardware: spool('hardware'),
      'sandbox-faults': spool('sandbox-faults'),
    };
    const logFiles = { plain: logFile, spool: this.spoolFiles.logs, tail: join(privateDir, 'log-tail.json') };
    this.#log = new RunLog(logFiles, (alert) => this.#alerts.append(JSON.stringify(alert)));
    this.#alerts = new SpoolWriter(this.spoolFiles.alerts);
    this.#hardware = new SpoolWriter(this.spoolFiles.hardware);
    this.#sandboxFaults = new SpoolWriter(this.spoolFiles['sandbox-faults']);
  }

  limitLog(bytes: number): void {
    this.#log.limitTo(bytes);
  }

  /** Adds what was held back past the log's limit, whether by this runner or by one that died. */
  endOfJob(): void {
    this.#log.end();
  }

  /** The job's own output. */
  output(text: string): void {
    this.#log.write(this.masker.push(text));
    this.logChanges.emit('grown');
  }

  endOfOutput(): void {
    this.#log.write(this.masker.flush());
    this.logChanges.emit('grown');
  }

  /** A line of the platform's. */
  notice(line: string): void {
    this.#log.writeLine(this.masker.mask(line));
    this.logChanges.emit('grown');
  }

  alert(alert: AlertRecord): void {
    this.notice(`${alert.over ? `alert ${alert.code} is over` : 'warning'}: ${alert.message}`);
    this.#alerts.append(JSON.stringify({ ...alert, at: new Date().toISOString() }));
  }

  /** For the alerts that the server raised and keeps, oldest first. Only a change in the latest of a code is logged. */
  logStoredAlerts(alerts: StoredAlert[]): void {
    for (const { code, message, over = false } of new Map(alerts.map((alert) => [alert.code, alert])).values()) {
      const wasOver = this.#loggedAsOver.get(code);
      if (wasOver === over) continue;
      if (wasOver !== false) this.notice(`warning: ${message}`);
      if (over) this.notice(`alert ${code} is over.`);
      this.#loggedAsOver.set(code, over);
    }
  }

  hardware(report: Report): void {
    this.#hardware.append(JSON.stringify(report));
  }

  sandboxFault(): void {
    this.#sandboxFaults.append(String(Date.now()));
  }
}
