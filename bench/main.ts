// `npm run bench [name...]`. Linux only, as CPU and memory are read from /proc.

import { cpus, loadavg, totalmem } from 'node:os';
import { classSteps } from './classes.ts';
import { commands } from './commands.ts';
import { consoleViews } from './console.ts';
import { episodes } from './episodes.ts';
import { ingest } from './ingest.ts';
import { listing } from './listing.ts';
import { math } from './math.ts';
import { type Finding, formatFindings } from './measure.ts';
import { push } from './push.ts';
import { sandbox } from './sandbox.ts';
import { sessions } from './sessions.ts';
import { closeSites } from './site.ts';
import { replySteps, toolSteps } from './steps.ts';
import { storage } from './storage.ts';
import { tools } from './tools.ts';
import { workers } from './workers.ts';
import { workspaces } from './workspaces.ts';

const USUAL = {
  replies: replySteps,
  calls: toolSteps,
  classes: classSteps,
  workers,
  storage,
  episodes,
  math,
  tools,
  sessions,
  sandbox,
  workspaces,
  commands,
  ingest,
  listing,
};
const BENCHMARKS: Record<string, () => Promise<Finding[]>> = { ...USUAL, push, console: consoleViews };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(USUAL);
const chosen = names.map((name) => {
  if (Object.hasOwn(BENCHMARKS, name)) return BENCHMARKS[name];
  console.error(`There is no benchmark "${name}". They are: ${Object.keys(BENCHMARKS).join(', ')}.`);
  return process.exit(2);
});

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void closeSites().then(() => process.exit(1)));

const machine = `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
console.log(`${machine}. Load at the start: ${loadavg()[0]}`);
const findings: Finding[] = [];
for (const [index, benchmark] of chosen.entries()) {
  console.error(`Measuring ${names[index]}`);
  const found = (await benchmark?.()) ?? [];
  // A run takes many minutes, and one that is cut short should not lose what it has measured.
  if (chosen.length > 1) console.error(formatFindings(found));
  findings.push(...found);
}
console.log(formatFindings(findings));
