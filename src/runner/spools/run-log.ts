import { appendFileSync, fstatSync, openSync } from 'node:fs';
import type { Alert } from '../../contract/api/ingest.ts';
import { formatCount, LOG_TAIL_BYTES, MAX_LOG_LINE_CHARACTERS } from '../../contract/limits.ts';
import { SpoolWriter } from '../../files/spool.ts';
import { formatBytes } from '../../text/sizes.ts';
import { LogTail, type Tail } from './log-tail.ts';

export interface LogFiles {
  /** What the job and its owner can read on disk. */
  plain: string;
  spool: string;
  tail: string;
}

/** A run's log. Up to its limit it is written as it comes. From there only the latest is held, until the job ends. */
export class RunLog {
  readonly #fd: number;
  readonly #spool: SpoolWriter;
  readonly #tail: LogTail;
  readonly #raise: (alert: Alert) => void;
  #limit = Number.POSITIVE_INFINITY;
  #bytes: number;
  /** Of the unfinished line. A progress bar's carriage return ends one too. */
  #column = 0;
  #isMidLine = false;

  constructor(files: LogFiles, raise: (alert: Alert) => void) {
    this.#fd = openSync(files.plain, 'a');
    this.#bytes = fstatSync(this.#fd).size;
    this.#spool = new SpoolWriter(files.spool);
    this.#tail = new LogTail(files.tail);
    this.#raise = raise;
  }

  limitTo(bytes: number): void {
    this.#limit = bytes;
  }

  write(text: string): void {
    if (!text) return;
    const room = MAX_LOG_LINE_CHARACTERS - this.#column;
    if (text.length > room && !/[\r\n]/.test(text.slice(0, room + 1))) {
      const end = /[\uDC00-\uDFFF]/.test(text.charAt(room)) ? room - 1 : room;
      const limit = formatCount(MAX_LOG_LINE_CHARACTERS);
      this.#route(`${text.slice(0, end)}\nlog: that line has over ${limit} characters, so it goes on below.\n`);
      this.write(text.slice(end));
    } else {
      this.#route(text);
    }
  }

  writeLine(line: string): void {
    this.write(`${this.#isMidLine ? '\n' : ''}${line}\n`);
  }

  /** Adds the tail, and lifts the limit for the runner's last words. */
  end(): void {
    this.#limit = Number.POSITIVE_INFINITY;
    this.#tail.release(({ pieces, leftOutBytes }: Tail) => {
      const leftOut = `${formatBytes(leftOutBytes)} (${formatCount(leftOutBytes)} bytes) of the job's output`;
      const extent = leftOutBytes > 0 ? leftOut : 'Nothing';
      this.#raise({ code: 'log_cut', message: `${extent} was left out of the middle of the log.` });
      for (const piece of [`log: ${extent} is left out here. The end follows.\n`, ...pieces]) this.#store(piece);
      this.#isMidLine = !pieces.at(-1)?.endsWith('\n');
    });
  }

  #route(text: string): void {
    const tailBytes = Math.min(LOG_TAIL_BYTES, this.#limit / 2);
    if (!this.#tail.hasBegun && this.#bytes + Buffer.byteLength(text) <= this.#limit - tailBytes) {
      this.#store(text);
    } else {
      if (!this.#tail.hasBegun) this.#announceLimit(tailBytes);
      this.#tail.push(text, tailBytes);
    }
    const lineStart = 1 + Math.max(text.lastIndexOf('\n'), text.includes('\r') ? text.lastIndexOf('\r') : -1);
    this.#column = (lineStart > 0 ? 0 : this.#column) + text.length - lineStart;
    this.#isMidLine = !text.endsWith('\n');
  }

  #announceLimit(tailBytes: number): void {
    const message =
      `The log has reached its limit of ${formatBytes(this.#limit)}. The job goes on, and the last ` +
      `${formatBytes(tailBytes)} that it prints will be added when it ends. Print less, write to a file in ` +
      '$TUNEPLANE_OUT_DIR, or ask an administrator to raise log_limit.';
    this.#store(`${this.#isMidLine ? '\n' : ''}warning: ${message}\n`);
    this.#raise({ code: 'log_limit', message });
  }

  #store(text: string): void {
    this.#spool.append(JSON.stringify(text));
    appendFileSync(this.#fd, text);
    this.#bytes += Buffer.byteLength(text);
  }
}
