import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Deployment } from '../deployment/deployment.ts';

/** Runs `tp env serve --json` until `stop` is called or the test ends. */
export async function serveFolder(site: Deployment, dir: string) {
  const child = site.spawn(['env', 'serve', dir, '--json']);
  const [closed, stderr] = [once(child, 'close'), text(child.stderr)];
  const stop = async () => {
    child.kill('SIGINT');
    await closed;
  };
  onTestFinished(stop);
  for await (const line of createInterface(child.stdout)) {
    const reply = JSON.parse(line);
    if (reply.error) throw new Error(`tp env serve: ${line}`);
    return { reply, stop };
  }
  throw new Error(`tp env serve printed nothing.\n${await stderr}`);
}
