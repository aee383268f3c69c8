import type { Socket } from 'node:net';
import type { Report } from '../../contract/api/ingest.ts';
import type { TreeExit } from '../../isolation/process-tree.ts';
import type { Masker } from '../../text/masker.ts';
import type { TrainerSink } from '../spools/sink.ts';
import type { FromNode, Hello, ToNode } from './wire.ts';

const LONGEST_LINE = 64 * 1024;

export interface Link {
  socket: Socket;
  hello: Hello;
  send(message: ToNode): boolean;
  sink: TrainerSink;
  /** For one of several nodes: its lines are masked whole before its rank is put between them. */
  masker?: Masker;
}

/** The runner's end of one node. With several, all that it says is marked with its rank. */
export class NodeLink {
  readonly hello: Hello;
  readonly send: Link['send'];
  /** Undefined if the node was lost. */
  readonly exited: Promise<TreeExit | undefined>;
  readonly #link: Link;
  #onExit: (exit: TreeExit | undefined) => void = () => {};
  #hasExited = false;
  #partialLine = '';

  constructor(link: Link) {
    this.#link = link;
    this.hello = link.hello;
    this.send = link.send;
    this.exited = new Promise((resolve) => {
      this.#onExit = resolve;
    });
    link.socket.on('close', () => this.#exit(undefined));
  }

  receive(message: FromNode): void {
    const { sink, masker, hello } = this.#link;
    const marked = (text: string) => (masker ? `Rank ${hello.rank}: ${text}` : text);
    if (message.type === 'output') masker ? this.#writeLines(masker.push(message.text)) : sink.output(message.text);
    if (message.type === 'notice') sink.notice(masker ? `[rank ${hello.rank}] ${message.line}` : message.line);
    if (message.type === 'alert') {
      const { alert } = message;
      sink.alert({ ...alert, message: marked(alert.message), subject: alert.subject && marked(alert.subject) });
    }
    if (message.type === 'hardware') sink.hardware(masker ? ofRank(message.report, hello.rank) : message.report);
    if (message.type === 'interrupt') sink.interrupt(message.state, marked(message.reason), message.cause);
    if (message.type === 'exited') this.#exit({ code: Number(message.code), started: message.started });
  }

  #exit(exit: TreeExit | undefined): void {
    if (this.#hasExited) return;
    this.#hasExited = true;
    const { masker, sink, hello } = this.#link;
    if (masker) this.#writeLines(masker.flush());
    if (this.#partialLine) this.#writeLines('\n');
    if (!exit)
      sink.interrupt(
        'failed',
        `Rank ${hello.rank} was lost: its node failed, or it was killed from outside.`,
        'node_lost',
      );
    this.#onExit(exit);
  }

  /** A progress bar ends its lines with a carriage return. */
  #writeLines(text: string): void {
    const lines = (this.#partialLine + text).split(/(?<=\n|\r(?=[^\n]))/);
    this.#partialLine = lines.at(-1)?.endsWith('\n') ? '' : (lines.pop() ?? '');
    if (this.#partialLine.length > LONGEST_LINE) {
      lines.push(`${this.#partialLine}\n`);
      this.#partialLine = '';
    }
    this.#link.sink.output(lines.map((line) => `[rank ${this.hello.rank}] ${line}`).join(''));
  }
}

function ofRank(report: Report, rank: number): Report {
  if (report.type !== 'metrics') return report;
  const values = Object.entries(report.values).map(([name, value]) => [name.replace(':', `:rank${rank}/`), value]);
  return { ...report, values: Object.fromEntries(values) };
}
