import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { INSTALL_ROOT } from '../../../src/installation/installation.ts';
import { fixturePath } from '../files.ts';
import type { Script } from './scripts.ts';

const PRELUDE = `import json, pickle, re, sys, time
from scripted import play
from tuneplane.episodes import Environment
def guess(number): return {"tool_calls": [{"name": "act", "arguments": {"number": number}}]}
def solution(messages): return guess(2 * int(re.search(r"\\d+", messages[-1]["content"])[0]))
def show(value): print(json.dumps(value))
def error_of(work):
    try: work()
    except Exception as error: return str(error)
`;

/** Runs Python as a job on this URL would. With `remote`, the URL is a remote environment with those settings. */
export async function asJob(url: string, remote: object | undefined, script: string, ...args: string[]) {
  const env = {
    ...process.env,
    PYTHONPATH: `${join(INSTALL_ROOT, 'python')}:${fixturePath('openenv')}`,
    PYTHONDONTWRITEBYTECODE: '1',
    TUNEPLANE_JOB_ENVIRONMENT_URL: url,
    TUNEPLANE_JOB_ENVIRONMENT_REMOTE: remote && JSON.stringify({ split: 'train', ...remote }),
  };
  const { stdout, stderr } = await promisify(execFile)('python3', ['-c', PRELUDE + script, ...args], { env });
  return { shown: JSON.parse(stdout), log: stderr };
}

export async function playScripts(url: string, remote: object | undefined, scripts: Record<string, Script>) {
  const { shown, log } = await asJob(url, remote, 'show(play(Environment(), sys.argv[1]))', JSON.stringify(scripts));
  return { ...(shown as { rewards: object; seen: Record<string, string[]>; tools: object[] }), log };
}
