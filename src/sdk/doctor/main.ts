// The job of `tp doctor --profile`. It tries the node from where a trainer would stand, and then hands over to Python.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { findingLine } from '../../contract/profile-check.ts';
import { findProgram } from '../../files/paths.ts';
import { gpuDevices, INFINIBAND } from '../../isolation/gpu-devices.ts';
import { judgeNode } from './node.ts';

const LIMITS = '/proc/self/limits';

const lockable = existsSync(LIMITS) && /^Max locked memory +(\d+)/m.exec(readFileSync(LIMITS, 'utf8'))?.[1];
const hasPython = Boolean(findProgram('python3'));
const findings = judgeNode({
  gpus: Number(process.env.TUNEPLANE_CLUSTER_REAL_GPUS),
  devices: gpuDevices(),
  cpus: availableParallelism(),
  lockableBytes: lockable ? Number(lockable) : Number.POSITIVE_INFINITY,
  hasInfiniband: existsSync(INFINIBAND),
  hasPython,
});
for (const finding of findings) console.log(findingLine(finding));

const python = ['-m', 'tuneplane._methods.doctor', ...process.argv.slice(2)];
const pythonPassed = !hasPython || spawnSync('python3', python, { stdio: 'inherit' }).status === 0;
process.exitCode = pythonPassed && findings.every(({ status }) => status !== 'problem') ? 0 : 1;
