// A process that owns a sandbox, so that a test can choose its user and kill it. It prints the sandbox's URL.
import { probeConfinement } from '../../../src/isolation/probe.ts';
import { probeSandbox, startSandbox } from '../../../src/sandbox/index.ts';

const scratchDir = process.cwd();
const { confinement } = await probeConfinement({ hidden: [] });
if (!confinement) throw new Error('bubblewrap does not work for this user.');
const provider = { kind: 'bubblewrap', image: 'host', confinement, cacheDir: scratchDir } as const;
const problem = await probeSandbox(provider);
if (problem) throw new Error(problem);
console.log((await startSandbox({ provider, token: 'owned', concurrency: 2, scratchDir, onFault() {} })).fusionUrl);
process.stdin.resume().on('end', () => process.exit());
