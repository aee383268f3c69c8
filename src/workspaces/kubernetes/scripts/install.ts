import { shellQuote } from '../../../text/shell.ts';
import { GAUGE } from './gauge.ts';
import { PRIVATE, SHARED } from './layout.ts';
import { LEASE, RELAY, TASK } from './relay.ts';
import { WARDEN } from './warden.ts';

const SCRIPTS = { warden: WARDEN, gauge: GAUGE, relay: RELAY, lease: LEASE, task: TASK };

/** What the init container runs, before any of the task's image does. Any failure keeps the pod from starting. */
export function installScript(network: string): string {
  return `set -e
mkdir ${SHARED}/bin
cp /bin/busybox ${SHARED}/bin/busybox
${SHARED}/bin/busybox --install -s ${SHARED}/bin
mkdir -m 777 ${SHARED}/tasks
mkfifo -m 666 ${SHARED}/alive ${SHARED}/silence ${PRIVATE}/lease
${Object.entries(SCRIPTS)
  .map(([name, text]) => `printf %s ${shellQuote(text)} >${SHARED}/${name}`)
  .join('\n')}
${network}`;
}
