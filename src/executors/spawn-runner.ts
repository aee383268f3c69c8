import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { RUNNER_CONFIG_FILE, type RunnerConfig } from '../contract/api/runner-config.ts';
import { writeJsonFile } from '../files/json-file.ts';
import { withCodeCache } from '../installation/installation.ts';
import { builderVariables, installerVariables } from '../isolation/installer-variables.ts';
import { identify, type ProcessIdentity } from '../isolation/process-table.ts';

/** Starts a runner on the server's machine. It outlives the server. */
export async function spawnRunner(
  mode: 'run' | 'recover',
  privateDir: string,
  config: RunnerConfig,
  logFile: string,
): Promise<ProcessIdentity> {
  writeJsonFile(join(privateDir, RUNNER_CONFIG_FILE), config);
  const log = openSync(logFile, 'a', 0o600);
  const runner = spawn(process.execPath, [...withCodeCache('runner', config.codeCache), mode, privateDir], {
    cwd: '/',
    env: {
      PATH: process.env.PATH,
      NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
      ...installerVariables(process.env),
      ...builderVariables(process.env),
    },
    stdio: ['ignore', log, log],
    detached: true,
  });
  closeSync(log);
  runner.unref();
  await once(runner, 'spawn');
  return identify(runner.pid ?? -1);
}
