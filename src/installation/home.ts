import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { resolveLinks } from '../files/paths.ts';

/** What lies where in `$TUNEPLANE_HOME`. No job can see any of it, but for its own part of `storage`. */
export function homeLayout(dir: string = process.env.TUNEPLANE_HOME || join(homedir(), '.trainplane')) {
  const home = resolveLinks(resolve(dir));
  const state = join(home, 'state');
  return {
    home,
    settings: join(home, 'server.yaml'),
    login: join(home, 'login.json'),
    program: join(home, 'tp.json'),
    storage: join(home, 'storage'),
    runtimes: join(home, 'runtimes'),
    state,
    database: join(state, 'trainplane.db'),
    lock: join(state, 'server.lock'),
    address: join(state, 'server.json'),
    log: join(state, 'server.log'),
    localToken: join(state, 'local-token.json'),
    replica: join(state, 'replica.json'),
    ...sharedLayout(state),
    runs: join(state, 'runs'),
    sandboxImages: join(state, 'sandbox-images'),
    codeCache: join(state, 'code-cache'),
    requirements: join(state, 'requirements'),
  };
}

/** The part of the state that the database refers to, and that all replicas share. */
export function sharedLayout(shared: string) {
  return {
    shared,
    deployment: join(shared, 'deployment.json'),
    secretKey: join(shared, 'secret-key.json'),
    archives: join(shared, 'archives'),
    prints: join(shared, 'prints'),
    packages: join(shared, 'packages'),
    incoming: join(shared, 'incoming'),
  };
}

export type HomeLayout = ReturnType<typeof homeLayout>;
