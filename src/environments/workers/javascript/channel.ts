import type { Socket } from 'node:net';
import { WORKSPACE_LINE, type WorkspaceAnswer, workspaceChannel } from '../../../contract/workspace-calls.ts';

/** Carries a plugin's calls of its workspace. The server answers them in order. */
export class Channel {
  readonly #socket: Socket;
  readonly #waiting: ((answer: WorkspaceAnswer) => void)[] = [];
  #lastCall: Promise<unknown> | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  /** False if the line is a request, and not the answer to a call. */
  receive(line: string): boolean {
    if (!line.startsWith(WORKSPACE_LINE)) return false;
    this.#waiting.shift()?.(JSON.parse(line).workspace);
    return true;
  }

  /** A call that the plugin did not await is waited for too, so that its outage is not missed. */
  async openDuring<Result>(work: () => Promise<Result>): Promise<Result> {
    workspaceChannel.ask = (call) => {
      this.#socket.write(`${JSON.stringify({ workspace: call })}\n`);
      const answer = new Promise<WorkspaceAnswer>((resolve) => this.#waiting.push(resolve));
      this.#lastCall = answer;
      return answer;
    };
    try {
      return await work();
    } finally {
      workspaceChannel.ask = undefined;
      await this.#lastCall;
    }
  }
}
