import { WebSocket } from 'ws';
import { MAX_MESSAGE_BYTES } from '../../../contract/limits.ts';
import { formatBytes } from '../../../text/sizes.ts';

const MESSAGE_TOO_BIG = 1009;

export const TOO_LARGE = `The request is larger than ${formatBytes(MAX_MESSAGE_BYTES)}. Send a shorter reply or shorter arguments.`;

/** `ws` closes a socket whose message is too long without saying why. Clients show a close's reason. */
export class LimitedSocket extends WebSocket {
  override close(code?: number, reason?: string | Buffer): void {
    super.close(code, reason ?? (code === MESSAGE_TOO_BIG ? TOO_LARGE : undefined));
  }
}
